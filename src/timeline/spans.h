/*
 * When each of some items spent its time, in bounded memory. A zeroed set is empty.
 *
 * Spans are kept as they are until there are too many. From then on time is cut into equal slots,
 * and an item's spans become one if they start in the same slot and end in the same slot. So no
 * weight is lost or given to another item, and none moves by as much as a slot.
 */
#pragma once

#include "base/array.h"
#include "base/column.h"

/* A set holds at most this many spans, and two more for each item. */
#define SPAN_BUDGET (256 * KIB)

/* The weight is spread evenly from start to end, which may be equal. */
struct span {
	u64 start, end;
	u64 weight;
	u32 item;    /* a dense id */
	bool merged; /* it stands for several, with gaps between them */
};

struct span_set {
	ARRAY(struct span) list; /* in order of arrival */
	unsigned slot_bits;	 /* 0 while nothing has been merged */
	size_t items;
	struct column latest; /* by item: its last span's index, plus one */
};

void span_set_free(struct span_set *set);

/* An item's spans should come in order of time: others are right too, but merge less well. */
void span_set_add(struct span_set *set, struct span span);

/* The same for each of a few dozen, and faster where the items are many. */
void span_set_add_all(struct span_set *set, const struct span *spans, size_t count);

/* The length of a slot, or 0 if the spans are exact. */
static inline u64 span_set_resolution(const struct span_set *set)
{
	return set->slot_bits ? 1ULL << set->slot_bits : 0;
}
