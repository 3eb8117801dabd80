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
	if (__builtin_expect(count > map->count, 0)) {
		size_t more = count - map->count;

		memset(array_extend(map, more), 0, more * sizeof(u32));
	}
	return map->items;
}

static inline u32 id_map_get(const id_map *map, u32 id)
{
	return id < map->count ? map->items[id] : 0;
}

/* Good until the map next grows. */
static inline u32 *id_map_at(id_map *map, u32 id)
{
	return &id_map_cover(map, (size_t)id + 1)[id];
}
