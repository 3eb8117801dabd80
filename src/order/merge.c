#include "order/merge.h"

struct merge_run {
	ARRAY(struct merge_entry) entries; /* sorted from `first` on */
	size_t first;
};

/* The time is repeated here so that most comparisons stay inside the heap. */
struct merge_head {
	u64 time;
	struct merge_run *run;
};

void merge_free(struct merge *merge)
{
	array_for_each(run, &merge->runs)
		array_free(&run->entries);
	array_free(&merge->runs);
	array_free(&merge->heap);
}

static void make_room(struct merge_run *run)
{
	if (run->first && run->first >= run->entries.count / 2) {
		run->entries.count -= run->first;
		memmove(run->entries.items, run->entries.items + run->first,
			run->entries.count * sizeof(struct merge_entry));
		run->first = 0;
	}
	array_reserve(&run->entries, 1);
}

void merge_push(struct merge *merge, u32 run_number, u64 time, u8 kind, const void *record)
{
	while (run_number >= merge->runs.count)
		array_push(&merge->runs, { 0 });

	struct merge_run *run = &merge->runs.items[run_number];
	u64 rank = (u64)kind << MERGE_KIND_SHIFT | merge->arrivals++;

	if (run->entries.count == run->entries.capacity)
		make_room(run);

	struct merge_entry *first = run->entries.items + run->first;
	struct merge_entry *slot = run->entries.items + run->entries.count++;

	for (; slot > first && slot[-1].time >= time; slot--) {
		if (slot[-1].time == time && slot[-1].rank < rank)
			break;
		*slot = slot[-1];
	}
	*slot = (struct merge_entry){ time, rank, record };
	merge->heap_is_stale |= slot == first;
	merge->late += time < merge->released_until;
}

static const struct merge_entry *front(const struct merge_run *run)
{
	return &run->entries.items[run->first];
}

static bool precedes(struct merge_head a, struct merge_head b)
{
	if (__builtin_expect(a.time == b.time, 0))
		return front(a.run)->rank < front(b.run)->rank;
	return a.time < b.time;
}

static void sift_down(struct merge *merge, size_t at, struct merge_head sinking)
{
	struct merge_head *heap = merge->heap.items;

	for (size_t child; (child = 2 * at + 1) < merge->heap.count; at = child) {
		if (child + 1 < merge->heap.count)
			child += precedes(heap[child + 1], heap[child]);
		if (!precedes(heap[child], sinking))
			break;
		heap[at] = heap[child];
	}
	heap[at] = sinking;
}

/* Records come in bulk and then leave in bulk, so this is done once for many of them. */
static void rebuild_heap(struct merge *merge)
{
	merge->heap.count = 0;
	array_for_each(run, &merge->runs)
		if (run->first < run->entries.count)
			array_push(&merge->heap, { front(run)->time, run });
	for (size_t at = merge->heap.count / 2; at--;)
		sift_down(merge, at, merge->heap.items[at]);
	merge->heap_is_stale = false;
}

const struct merge_entry *merge_pop(struct merge *merge, u64 horizon)
{
	if (merge->heap_is_stale)
		rebuild_heap(merge);
	if (!merge->heap.count || merge->heap.items[0].time > horizon)
		return NULL;

	struct merge_run *run = merge->heap.items[0].run;
	const struct merge_entry *entry = front(run);

	if (++run->first < run->entries.count) {
		/* Hundreds of interleaved runs are more than the processor follows by itself. */
		__builtin_prefetch(front(run)->record);
		__builtin_prefetch((const u8 *)front(run)->record + 64);
		__builtin_prefetch((const u8 *)front(run) + 64);
		sift_down(merge, 0, (struct merge_head){ front(run)->time, run });
	} else if (--merge->heap.count) {
		sift_down(merge, 0, merge->heap.items[merge->heap.count]);
	}
	merge->released_until = MAX(merge->released_until, entry->time);
	return entry;
}
