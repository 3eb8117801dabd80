/*
 * The runs play in a tree of losers. A key is one word, a time above a leaf's number, so a match
 * takes no branch. Records of equal time are put in order of rank as they leave.
 */
#include "order/merge.h"

/* Enough for the caller to look ahead in, and few enough to stay in the first cache. */
#define BATCH 64
/* Keys count time from the epoch, up to 78 hours. Beyond that they wait for another tree. */
#define OUT_OF_REACH (UINT64_MAX >> MERGE_RUN_BITS)
#define LEAF_MASK ((1 << MERGE_RUN_BITS) - 1)

/* What is left of one push. */
struct merge_series {
	struct merge_entry next;
	u32 count, size;
};

struct merge_run {
	ARRAY(struct merge_series) series; /* sorted from `first` on */
	size_t first;
};

struct merge_leaf {
	struct merge_series *front;
	struct merge_run *run;
	u64 next_key; /* of the record after the front one, so that no match waits for memory */
};

void merge_free(struct merge *merge)
{
	array_for_each(run, &merge->runs)
		array_free(&run->series);
	array_free(&merge->runs);
	array_free(&merge->leaves);
	array_free(&merge->tree);
	array_free(&merge->batch);
}

static bool precedes(const struct merge_entry *a, const struct merge_entry *b)
{
	return a->time < b->time || (a->time == b->time && a->rank < b->rank);
}

static void make_room(struct merge_run *run)
{
	if (run->first && run->first >= run->series.count / 2) {
		run->series.count -= run->first;
		memmove(run->series.items, run->series.items + run->first,
			run->series.count * sizeof(struct merge_series));
		run->first = 0;
	}
	array_reserve(&run->series, 1);
}

static inline void push(struct merge *merge, u32 run_number, u8 kind, struct merge_series series)
{
	while (run_number >= merge->runs.count)
		array_push(&merge->runs, { 0 });

	struct merge_run *run = &merge->runs.items[run_number];

	if (run->series.count == run->series.capacity)
		make_room(run);

	struct merge_series *first = run->series.items + run->first;
	struct merge_series *slot = run->series.items + run->series.count++;

	series.next.rank = (u64)kind << MERGE_KIND_SHIFT | merge->arrivals++;
	for (; slot > first && precedes(&series.next, &slot[-1].next); slot--)
		*slot = slot[-1];
	*slot = series;
	merge->is_stale = true;
}

void merge_push(struct merge *merge, u32 run, u64 time, u8 kind, const void *record)
{
	push(merge, run, kind, (struct merge_series){ { time, .record = record }, 1 });
	merge->late += time < merge->released_until;
}

static u64 time_of(const void *record)
{
	return *(const u64 *)record;
}

void merge_push_array(struct merge *merge, u32 run, u8 kind, const void *records, u32 count,
		      u32 size)
{
	push(merge, run, kind,
	     (struct merge_series){ { time_of(records), .record = records }, count, size });
	for (const u8 *at = records; count-- && time_of(at) < merge->released_until; at += size)
		merge->late++;
}

static u64 key_of(u64 time, u64 epoch, size_t leaf)
{
	return MIN(MAX(time, epoch) - epoch, OUT_OF_REACH) << MERGE_RUN_BITS | leaf;
}

/* Finds the key of the record that follows a leaf's front one. */
static inline void look_ahead(struct merge_leaf *leaf, u64 epoch, size_t number)
{
	const struct merge_series *front = leaf->front;

	if (__builtin_expect(front->count > 1, 1))
		leaf->next_key = key_of(time_of((const u8 *)front->next.record + front->size),
					epoch, number);
	else if (leaf->run->first + 1 < leaf->run->series.count)
		leaf->next_key = key_of(front[1].next.time, epoch, number);
	else
		leaf->next_key = UINT64_MAX;
}

/* Returns the winner below a node. Leaves are nodes too, numbered on from the tree's size. */
static u64 play(struct merge *merge, size_t node) // NOLINT(misc-no-recursion): 17 deep at most
{
	if (node >= merge->tree.count + merge->leaves.count)
		return UINT64_MAX;
	if (node >= merge->tree.count) {
		size_t number = node - merge->tree.count;
		struct merge_leaf *leaf = &merge->leaves.items[number];

		look_ahead(leaf, merge->epoch, number);
		return key_of(leaf->front->next.time, merge->epoch, number);
	}

	u64 left = play(merge, 2 * node), right = play(merge, 2 * node + 1);

	merge->tree.items[node] = MAX(left, right);
	return MIN(left, right);
}

/* Records come in bulk and then leave in bulk, so this is done once for many of them. */
static void build_tree(struct merge *merge)
{
	size_t size = 1;

	merge->leaves.count = merge->tree.count = 0;
	merge->epoch = UINT64_MAX;
	array_for_each(run, &merge->runs) {
		if (run->first == run->series.count)
			continue;
		array_push(&merge->leaves, { &run->series.items[run->first], run });
		merge->epoch = MIN(merge->epoch, run->series.items[run->first].next.time);
	}
	while (size < merge->leaves.count)
		size *= 2;
	array_extend(&merge->tree, size);
	merge->tree.items[0] = play(merge, 1);
	merge->is_stale = false;
}

/* Steps over a leaf's front record. False if that was its last. */
static inline bool advance(struct merge_leaf *leaf)
{
	struct merge_series *front = leaf->front;

	if (__builtin_expect(--front->count, 1)) {
		front->next.record = (const u8 *)front->next.record + front->size;
		front->next.time = time_of(front->next.record);
	} else if (++leaf->run->first == leaf->run->series.count) {
		return false;
	} else {
		leaf->front = ++front;
		__builtin_prefetch(front + 3);
		__builtin_prefetch(front->next.record);
		__builtin_prefetch((const u8 *)front->next.record + 64);
	}
	/* Hundreds of interleaved runs are more than the processor follows by itself. */
	__builtin_prefetch((const u8 *)front->next.record + 128);
	return true;
}

/* A leaf's new key meets the losers on its way to the root. Returns the winner. */
static inline u64 replay(u64 *tree, size_t leaf_node, u64 key)
{
	for (size_t node = leaf_node / 2; node; node /= 2) {
		u64 other = tree[node];

		tree[node] = MAX(key, other);
		key = MIN(key, other);
	}
	return key;
}

static void fill_batch(struct merge *merge, u64 horizon)
{
	u64 *tree = merge->tree.items, winner = tree[0], epoch = merge->epoch;
	u64 last = MIN(horizon - epoch, OUT_OF_REACH - 1) << MERGE_RUN_BITS | LEAF_MASK;
	size_t tree_size = merge->tree.count;
	merge_batch batch = merge->batch;

	while (winner <= last) {
		size_t number = winner & LEAF_MASK;
		struct merge_leaf *leaf = &merge->leaves.items[number];
		struct merge_entry *slot = array_extend(&batch, 1);

		if (batch.count == BATCH) /* it still takes all others of this time */
			last = winner | LEAF_MASK;
		winner = replay(tree, tree_size + number, leaf->next_key);
		for (; slot > batch.items && precedes(&leaf->front->next, slot - 1); slot--)
			*slot = slot[-1];
		*slot = leaf->front->next;
		if (advance(leaf))
			look_ahead(leaf, epoch, number);
	}
	tree[0] = winner;
	merge->batch = batch;
}

const merge_batch *merge_pop(struct merge *merge, u64 horizon)
{
	merge_batch *batch = &merge->batch;

	/* Also once the tree is played out, since records may have been out of its reach. */
	if (merge->is_stale ||
	    (merge->leaves.count && merge->tree.items[0] >> MERGE_RUN_BITS == OUT_OF_REACH))
		build_tree(merge);
	batch->count = 0;
	if (merge->leaves.count && horizon >= merge->epoch)
		fill_batch(merge, horizon);
	if (!batch->count)
		return NULL;
	merge->released_until = MAX(merge->released_until, batch->items[batch->count - 1].time);
	return batch;
}
