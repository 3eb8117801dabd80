/*
 * The profile stream with its times kept, for the formats that have a timeline. Its memory follows
 * the number of distinct stacks and threads, not the length of the run. Used by the source's
 * thread.
 */
#pragma once

#include "histogram/entry_index.h"
#include "timeline/spans.h"

/* Times count from the run's start. */
struct history {
	struct sink sink;
	const struct profile *profile;
	/* A tally has only its weight. Setting that to 0 leaves the entry out of the outputs. */
	entry_list entries;
	struct entry_index index;
	struct span_set samples; /* an item is an index of `entries` */
	struct span_set states;	 /* from intervals, or from samples if the run has none */
};

struct history *history_create(const struct profile *profile);
void history_destroy(struct history *history);

static inline thread_id state_span_thread(const struct span *span)
{
	return span->item / STATE_COUNT;
}

static inline enum thread_state state_span_state(const struct span *span)
{
	return span->item % STATE_COUNT;
}
