#include "timeline/spans.h"

#define FIRST_SLOT_BITS 10
/* So that slots can grow until one holds everything, whatever a recording claims. */
#define LAST_TIME ((u64)INT64_MAX)

void span_set_free(struct span_set *set)
{
	array_free(&set->list);
	column_free(&set->latest);
}

static bool is_solid(const struct span *span)
{
	return !span->merged && span->weight == span->end - span->start;
}

static bool absorb(struct span *last, const struct span *next, unsigned slot_bits)
{
	bool continues = last->end == next->start && is_solid(last) && is_solid(next);

	if (!continues &&
	    (!slot_bits || ((last->start ^ next->start) | (last->end ^ next->end)) >> slot_bits))
		return false;
	last->start = MIN(last->start, next->start);
	last->end = MAX(last->end, next->end);
	last->weight += next->weight;
	last->merged = !continues;
	return true;
}

static inline void place(struct span_set *set, struct span span)
{
	u32 *latest = column_at(&set->latest, span.item, u32);

	if (*latest && absorb(&set->list.items[*latest - 1], &span, set->slot_bits))
		return;
	set->items += !*latest;
	array_push(&set->list, span);
	*latest = set->list.count;
}

/* In place: no span is written beyond where it was read. */
static void double_slots(struct span_set *set)
{
	size_t count = set->list.count;

	set->slot_bits = MAX(set->slot_bits + 1, FIRST_SLOT_BITS);
	set->list.count = set->items = 0;
	column_free(&set->latest);
	for (size_t i = 0; i < count; i++)
		place(set, set->list.items[i]);
}

void span_set_add(struct span_set *set, struct span span)
{
	size_t limit = SPAN_BUDGET + 2 * set->items;

	span.end = MIN(span.end, LAST_TIME);
	span.start = MIN(span.start, span.end);
	if (set->list.count >= limit)
		while (set->list.count > limit / 8 * 7)
			double_slots(set);
	place(set, span);
}

void span_set_add_all(struct span_set *set, const struct span *spans, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		u32 latest = *column_at(&set->latest, spans[i].item, u32);

		if (latest)
			__builtin_prefetch(&set->list.items[latest - 1]);
	}
	for (size_t i = 0; i < count; i++)
		span_set_add(set, spans[i]);
}
