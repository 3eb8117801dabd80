/*
 * A number for each dense id, at first 0. Unlike a column it is one flat array, for the loops that
 * visit every frame of every stack. A zeroed one is empty.
 */
#pragma once

#include "base/array.h"

typedef ARRAY(u32) id_map;

/* The numbers of at least the ids below `count`, until the next call. */
static inline u32 *id_map_cover(id_map *map, size_t count)
{
	size_t more = count - MIN(count, map->count);

	if (more || !map->items)
		memset(array_extend(map, more), 0, more * sizeof(u32));
	return map->items;
}
