/*
 * Gives each distinct run of bytes a dense id, counting from 0. A zeroed table is empty.
 * One thread adds. Values never move, so other threads may get any id that they were handed.
 */
#pragma once

#include "base/array.h"
#include "base/column.h"

#define INTERN_ABSENT UINT32_MAX

struct intern_value {
	const void *bytes; /* from intern_add: 8-aligned, and followed by a NUL */
	size_t size;
};

struct intern {
	u32 count;
	u32 forgotten;	/* the ids below this */
	u32 fixed_size; /* if not 0, `values` holds the bytes themselves */
	struct column values;
	struct intern_slot *slots;
	size_t slot_count;
	ARRAY(char *) chunks;
	char *spare;
	size_t spare_size;
};

void intern_free(struct intern *table);
/* Frees the values so far, which nobody may get again. One that comes back gets a new id. */
void intern_forget(struct intern *table);

/* A new value gets the id that equals the count before the call. Zero a struct's padding. */
u32 intern_add(struct intern *table, const void *bytes, size_t size);
/* In its place, for a table whose values all have one size: smaller and quicker. */
u32 intern_add_fixed(struct intern *table, const void *bytes, size_t size);
u32 intern_find(const struct intern *table, const void *bytes, size_t size);

static inline const void *intern_get_fixed(const struct intern *table, u32 id, size_t size)
{
	return column_item((struct column *)&table->values, id - table->forgotten, size);
}

static inline struct intern_value intern_get(const struct intern *table, u32 id)
{
	size_t size = table->fixed_size;

	if (size)
		return (struct intern_value){ intern_get_fixed(table, id, size), size };
	return *column_at(&table->values, id - table->forgotten, struct intern_value);
}
