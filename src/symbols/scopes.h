/*
 * The nesting of one DWARF unit: its namespaces, types, functions and inlined calls. libdw's own
 * search misses many of them and starts afresh for each address. For workers only.
 *
 * A profile touches little of a large unit, so at first only its outline is read: the namespaces
 * and what stands directly in them. The inside of a type or function is read when it is needed.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/table.h"
#include "binary/binary.h"

/* Ranges that may overlap, each with a number. A zeroed one is empty. */
struct numbered_range {
	struct range range;
	u64 reach; /* the highest end so far */
	u32 number;
};

typedef ARRAY(struct numbered_range) range_map;

/* Adds the code of a DIE, less what the linker discarded. */
void range_map_add(range_map *map, Dwarf_Die *die, u32 number);
void range_map_sort(range_map *map);
/* In a sorted map, the last range to start of those that have the address; or NULL. */
const struct numbered_range *range_map_find(const range_map *map, u64 address);

struct scope {
	const u8 *start, *end;	      /* of its DIE and all that is in it */
	u32 parent;		      /* 0 is the unit itself */
	u32 next;		      /* the first scope that is not inside this one */
	u32 first_range, range_count; /* of an inlined call */
};

struct scopes {
	Dwarf_Die root;
	bool is_outline;
	struct table insides;	 /* of an outline: a struct scopes, by the number of its root */
	ARRAY(struct scope) all; /* in the order of the file */
	range_map functions, calls;
	/* Discarded functions are said to be at address 0, and so are their lines, up to here. It
	 * holds for an address once scopes_at has been asked about that. */
	u64 discarded_end;
};

void scopes_init(struct scopes *scopes, Dwarf_Die *unit);
void scopes_deinit(struct scopes *scopes);

/* Stores the function that has the address, then the calls inlined there. Returns how many. */
size_t scopes_at(struct scopes *scopes, u64 address, Dwarf_Die *out, size_t most);

/* The namespace, type or function that a DIE of this unit is declared in, if any. */
bool scopes_around(struct scopes *scopes, const Dwarf_Die *die, Dwarf_Die *out);
