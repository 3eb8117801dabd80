/*
 * Turns nearly sorted runs of records into one stream: by time, then kind, then arrival.
 * Used by one thread. It holds pointers, and the records stay the caller's. A zeroed merge is
 * empty.
 */
#pragma once

#include "base/array.h"

struct merge_entry {
	u64 time;
	u64 rank; /* the kind, above the arrival number */
	const void *record;
};

#define MERGE_KIND_SHIFT 56
#define MERGE_RUN_BITS 16

typedef ARRAY(struct merge_entry) merge_batch;

struct merge {
	ARRAY(struct merge_run) runs;
	/* A tournament among the runs that have records. Each push makes it stale. */
	ARRAY(struct merge_leaf) leaves;
	ARRAY(u64) tree;
	u64 epoch;
	bool is_stale;

	merge_batch batch;
	u64 arrivals;
	u64 released_until;
	u64 late; /* records that came after a later one had left; they still leave */
};

void merge_free(struct merge *merge);

/* `run` is a small number, such as one for each CPU. Any choice gives the same order. */
void merge_push(struct merge *merge, u32 run, u64 time, u8 kind, const void *record);

/*
 * Pushes an array of records that each begin with their time, at the cost of one. They must be in
 * order, and no earlier than what the run holds. Such a run takes no single records.
 */
void merge_push_array(struct merge *merge, u32 run, u8 kind, const void *records, u32 count,
		      u32 size);

/* The next few records, up to `horizon`; NULL if there are none. Borrowed until the next pop. */
const merge_batch *merge_pop(struct merge *merge, u64 horizon);

static inline u8 merge_kind(const struct merge_entry *entry)
{
	return entry->rank >> MERGE_KIND_SHIFT;
}
