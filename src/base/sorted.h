/* Sorting and searching items by a u64, such as an address or a time. */
#pragma once

#include "base/base.h"

/* Orders items that begin with a u64 by it. */
static inline int compare_starts(const void *a, const void *b)
{
	return COMPARE(*(const u64 *)a, *(const u64 *)b);
}

/* Of ascending keys that lie `stride` bytes apart, how many are at or below `key`. */
static inline size_t count_up_to(const void *keys, size_t count, size_t stride, u64 key)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const u64 *)((const char *)keys + middle * stride) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* For an array whose items begin with the key. */
#define array_count_up_to(array, key) \
	count_up_to((array)->items, (array)->count, sizeof(*(array)->items), key)

/* For one that has it in another member. By their ends, this finds the first to end after `key`. */
#define array_count_up_to_by(array, member, key)                               \
	((array)->count ? count_up_to(&(array)->items->member, (array)->count, \
				      sizeof(*(array)->items), key) :          \
			  0)
