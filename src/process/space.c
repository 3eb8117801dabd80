#include "process/space.h"

#include "base/sorted.h"

#define PROBATION 1000

void space_free(struct space *space)
{
	array_for_each(mapping, &space->mappings)
		code_file_release(mapping->file);
	array_free(&space->mappings);
}

void space_copy(struct space *to, const struct space *from)
{
	space_free(to);
	array_append(&to->mappings, from->mappings.items, from->mappings.count);
	array_for_each(mapping, &to->mappings) {
		code_file_hold(mapping->file);
		mapping->displaced_at = 0;
	}
	to->version++;
}

/* The index of the first mapping that ends after the address. */
static size_t first_ending_after(const struct space *space, u64 address)
{
	return array_count_up_to_by(&space->mappings, end, address);
}

static struct mapping *at(const struct space *space, size_t index)
{
	return index < space->mappings.count ? &space->mappings.items[index] : NULL;
}

struct mapping *space_find(const struct space *space, u64 address)
{
	struct mapping *mapping = at(space, first_ending_after(space, address));

	return mapping && mapping->start <= address && !mapping->doubtful ? mapping : NULL;
}

struct mapping *space_before(const struct space *space, u64 address)
{
	return space_find(space, address) ?: at(space, first_ending_after(space, address) - 1);
}

static bool same_code(const struct mapping *a, const struct mapping *b)
{
	return a->file == b->file && (!a->file || a->start - a->offset == b->start - b->offset);
}

static void insert(struct space *space, size_t index, struct mapping mapping)
{
	array_extend(&space->mappings, 1);

	struct mapping *slot = &space->mappings.items[index];

	memmove(slot + 1, slot, (space->mappings.count - 1 - index) * sizeof(*slot));
	*slot = mapping;
	code_file_hold(mapping.file);
}

/* Makes the address a border between mappings, and returns the index of the first from it on. */
static size_t split_at(struct space *space, u64 address)
{
	size_t index = first_ending_after(space, address);
	struct mapping *mapping = at(space, index);

	if (!mapping || mapping->start >= address)
		return index;

	struct mapping tail = *mapping;

	tail.offset = mapping_offset(mapping, address);
	tail.start = mapping->end = address;
	insert(space, index + 1, tail);
	return index + 1;
}

void space_unmap(struct space *space, u64 start, u64 end)
{
	size_t first = split_at(space, start), last = split_at(space, end);
	struct mapping *items = space->mappings.items;

	space->version++;
	if (!items)
		return;
	for (size_t i = first; i < last; i++)
		code_file_release(items[i].file);
	memmove(items + first, items + last, (space->mappings.count - last) * sizeof(*items));
	space->mappings.count -= last - first;
}

bool space_map(struct space *space, const struct mapping *mapping)
{
	const struct mapping *old = space_find(space, mapping->start);
	struct mapping new = { mapping->start, mapping->end, mapping->offset, mapping->file };
	bool displaces = false;

	/* A JIT makes the same memory executable over and over. */
	if (old && old->end >= new.end &&same_code(old, &new))
		return false;
	for (size_t i = first_ending_after(space, new.start);
	     (old = at(space, i)) && old->start < new.end; i++) {
		displaces |= !same_code(old, &new);
		new.displaced_at = MAX(new.displaced_at, old->displaced_at);
		new.used |= old->used;
	}
	if (displaces)
		new.displaced_at = space->version + 1;
	if (new.displaced_at &&new.file)
		new.probation = PROBATION;
	space_unmap(space, new.start, new.end);
	insert(space, first_ending_after(space, new.start), new);
	return displaces;
}

static bool bears_out(const struct space *current, const struct mapping *mapping)
{
	for (u64 address = mapping->start; address < mapping->end;) {
		const struct mapping *part = space_find(current, address);

		if (!part || !same_code(part, mapping))
			return false;
		address = part->end;
	}
	return true;
}

bool space_doubt(struct space *space, const struct space *current)
{
	bool any = false;

	array_for_each(mapping, &space->mappings)
		if (!mapping->doubtful && !bears_out(current, mapping))
			any = mapping->doubtful = true;
	space->version += any;
	return any;
}
