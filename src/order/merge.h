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

struct merge {
	ARRAY(struct merge_run) runs;
	ARRAY(struct merge_head) heap; /* of the runs that have records */
	bool heap_is_stale;
	u64 arrivals;
	u64 released_until;
	u64 late; /* records that came after a later one had left; they still leave */
};

void merge_free(struct merge *merge);

/* `run` is a small number, such as one for each CPU. Any choice gives the same order. */
void merge_push(struct merge *merge, u32 run, u64 time, u8 kind, const void *record);

/* The earliest record, if it is no later than `horizon`; else NULL. Borrowed until the next call.
 */
const struct merge_entry *merge_pop(struct merge *merge, u64 horizon);

static inline u8 merge_kind(const struct merge_entry *entry)
{
	return entry->rank >> MERGE_KIND_SHIFT;
}
