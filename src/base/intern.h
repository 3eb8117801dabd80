/*
 * Gives each distinct run of bytes a dense id, counting from 0. A zeroed table is empty.
 * One thread adds. Values never move, so other threads may get any id that they were handed.
 */
#pragma once

#include "base/array.h"
#include "base/column.h"

#define INTERN_ABSENT UINT32_MAX

struct intern_value {
	const void *bytes; /* 8-aligned, and followed by a NUL */
	size_t size;
};

struct intern {
	u32 count;
	struct column values;
	struct intern_slot *slots;
	size_t slot_count;
	ARRAY(char *) chunks;
	char *spare;
	size_t spare_size;
};

void intern_free(struct intern *table);

/* A new value gets the id that equals the count before the call. Zero a struct's padding. */
u32 intern_add(struct intern *table, const void *bytes, size_t size);
u32 intern_find(const struct intern *table, const void *bytes, size_t size);

static inline struct intern_value intern_get(const struct intern *table, u32 id)
{
	return *column_at(&table->values, id, struct intern_value);
}
