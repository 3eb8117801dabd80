/*
 * An array indexed by dense ids, whose items start zeroed and never move. One thread extends it;
 * another may use any item whose index reached it through a lock or an atomic.
 */
#pragma once

#include "base/base.h"

#define COLUMN_FIRST_BITS 8

/* Segment n is twice the size of segment n - 1. A zeroed column is empty. */
struct column {
	void *segments[33 - COLUMN_FIRST_BITS];
};

static inline void *column_item(struct column *column, u32 index, size_t item_size)
{
	u64 position = (u64)index + (1 << COLUMN_FIRST_BITS);
	unsigned bits = 63 - __builtin_clzll(position);
	void **segment = &column->segments[bits - COLUMN_FIRST_BITS];

	if (__builtin_expect(!*segment, 0))
		*segment = xcalloc((u64)1 << bits, item_size);
	return (char *)*segment + (position - ((u64)1 << bits)) * item_size;
}

/* The first use of an index extends the column, and is for the extending thread alone. */
#define column_at(items, index, type) \
	((type *)column_item((struct column *)(items), index, sizeof(type)))

static inline void column_free(struct column *column)
{
	for (size_t i = 0; i < COUNT_OF(column->segments); i++)
		free(column->segments[i]);
	*column = (struct column){ 0 };
}
