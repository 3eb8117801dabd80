#include "symbols/scopes.h"

#include <dwarf.h>

#define MAX_NESTING 2048
#define LARGEST_NESTED_FUNCTION (128 * KIB)

/* Linkers move what they discard to 0, 1, -1 or -2. */
static bool is_discarded(struct range range)
{
	return range.start <= 1 || range.end <= range.start;
}

void range_map_add(range_map *map, Dwarf_Die *die, u32 number)
{
	struct range range;
	Dwarf_Addr base;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;)
		if (!is_discarded(range))
			array_push(map, { .range = range, .number = number });
}

static int compare_ranges(const void *left, const void *right)
{
	const struct numbered_range *a = left, *b = right;

	return COMPARE(a->range.start, b->range.start) ?: COMPARE(b->number, a->number);
}

void range_map_sort(range_map *map)
{
	u64 reach = 0;

	array_sort(map, compare_ranges);
	array_for_each(item, map)
		item->reach = reach = MAX(reach, item->range.end);
}

const struct numbered_range *range_map_find(const range_map *map, u64 address)
{
	for (size_t i = array_count_up_to(map, address); i-- && map->items[i].reach > address;)
		if (range_has(map->items[i].range, address))
			return &map->items[i];
	return NULL;
}

static Dwarf_Die die_at(const struct scopes *scopes, const u8 *start)
{
	return (Dwarf_Die){ .addr = (void *)start, .cu = scopes->root.cu };
}

static const u8 *walk_children(struct scopes *scopes, Dwarf_Die *parent, u32 scope, int depth);

static void add_function(struct scopes *scopes, Dwarf_Die *die, u32 number)
{
	Dwarf_Addr low, high;

	if (dwarf_lowpc(die, &low) || low)
		range_map_add(&scopes->functions, die, number);
	else if (!dwarf_highpc(die, &high))
		scopes->discarded_end = MAX(scopes->discarded_end, high);
}

/* Where a DIE and all that is in it end, or NULL. */
static const u8 *skip(Dwarf_Die *die)
{
	Dwarf_Die sibling;

	return dwarf_siblingof(die, &sibling) < 0 ? NULL : sibling.addr;
}

static const u8 *walk_scope(struct scopes *scopes, Dwarf_Die *die, u32 parent, int depth)
{
	u32 number = scopes->all.count, calls = scopes->calls.count;
	size_t functions = scopes->functions.count;
	int tag = dwarf_tag(die);

	if (tag == DW_TAG_subprogram)
		add_function(scopes, die, number);
	else if (tag == DW_TAG_inlined_subroutine)
		range_map_add(&scopes->calls, die, number);
	array_push(&scopes->all, { .start = die->addr,
				   .parent = parent,
				   .first_range = calls,
				   .range_count = scopes->calls.count - calls });

	bool is_closed = scopes->is_outline && number && tag != DW_TAG_namespace;
	const u8 *end = is_closed ? skip(die) : walk_children(scopes, die, number, depth);

	scopes->all.items[number].end = end;
	scopes->all.items[number].next = scopes->all.count;
	/* Most functions are mere declarations, with nothing to find in them. */
	if (tag == DW_TAG_subprogram && scopes->functions.count == functions &&
	    (is_closed ? !dwarf_haschildren(die) : scopes->all.count == number + 1))
		scopes->all.count--;
	return end;
}

/* Returns the end of the DIE's children, or NULL if it has none or they were not visited. */
static const u8 *walk(struct scopes *scopes, Dwarf_Die *die, u32 parent, int depth)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_namespace:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type: /* Rust's have methods */
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
		return walk_scope(scopes, die, parent, depth);
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_module:
		return walk_children(scopes, die, parent, depth);
	default:
		return NULL;
	}
}

/* Goes on from where a child's children end: dwarf_siblingof would read them all again. */
static const u8 *walk_children(struct scopes *scopes, Dwarf_Die *parent, u32 scope, int depth)
{
	Dwarf_Die die;

	if (depth > MAX_NESTING || dwarf_child(parent, &die))
		return NULL;
	/* A zero byte, which has no tag, ends the children. */
	while (dwarf_tag(&die)) {
		const u8 *end = walk(scopes, &die, scope, depth + 1) ?: skip(&die);

		if (!end)
			return NULL;
		die = die_at(scopes, end);
	}
	return (const u8 *)die.addr + 1;
}

static void read_unit(struct scopes *scopes, Dwarf_Die unit, bool is_outline)
{
	*scopes = (struct scopes){ unit, is_outline };
	walk_scope(scopes, &unit, 0, 0);
	range_map_sort(&scopes->functions);
}

void scopes_init(struct scopes *scopes, Dwarf_Die *unit)
{
	read_unit(scopes, *unit, true);
}

/* All that is in one scope of an outline, which is number 1 there. */
static struct scopes *inside_of(struct scopes *outline, u32 number)
{
	struct scopes *inside = table_get(&outline->insides, number);

	if (inside)
		return inside;
	inside = xcalloc(1, sizeof(*inside));
	inside->root = die_at(outline, outline->all.items[number].start);
	array_push(&inside->all, { 0 });
	walk_scope(inside, &inside->root, 0, 0);
	range_map_sort(&inside->functions);
	table_put(&outline->insides, number, inside);
	return inside;
}

void scopes_deinit(struct scopes *scopes)
{
	table_for_each(slot, &scopes->insides) {
		scopes_deinit(slot->value);
		free(slot->value);
	}
	table_free(&scopes->insides);
	array_free(&scopes->all);
	array_free(&scopes->functions);
	array_free(&scopes->calls);
}

/* The call inlined directly into `outer` that has the address, or 0. */
static u32 call_at(const struct scopes *scopes, u32 outer, u64 address)
{
	const struct scope *all = scopes->all.items;

	for (u32 i = outer + 1; i < all[outer].next; i = all[i].next)
		for (u32 n = 0; n < all[i].range_count; n++)
			if (range_has(scopes->calls.items[all[i].first_range + n].range, address))
				return i;
	return 0;
}

size_t scopes_at(struct scopes *scopes, u64 address, Dwarf_Die *out, size_t most)
{
	const struct numbered_range *function = range_map_find(&scopes->functions, address);
	size_t count = 0;

	if (scopes->is_outline && function && address >= LARGEST_NESTED_FUNCTION)
		return scopes_at(inside_of(scopes, function->number), address, out, most);
	/* An outline lacks nested functions such as lambdas, and the extent of those discarded. */
	if (scopes->is_outline) {
		scopes_deinit(scopes);
		read_unit(scopes, scopes->root, false);
		return scopes_at(scopes, address, out, most);
	}
	for (u32 i = function ? function->number : 0; i && count < most;
	     i = call_at(scopes, i, address))
		out[count++] = die_at(scopes, scopes->all.items[i].start);
	return count;
}

bool scopes_around(struct scopes *scopes, const Dwarf_Die *die, Dwarf_Die *out)
{
	const struct scope *all = scopes->all.items;
	size_t before = array_count_up_to(&scopes->all, (uintptr_t)die->addr - 1);
	u32 i = before ? before - 1 : 0;

	while (i && (uintptr_t)all[i].end <= (uintptr_t)die->addr)
		i = all[i].parent;
	if (!i)
		return false;
	*out = die_at(scopes, all[i].start);
	if (scopes->is_outline && dwarf_tag(out) != DW_TAG_namespace)
		scopes_around(inside_of(scopes, i), die, out);
	return true;
}
