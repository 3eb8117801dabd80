/*
 * The histogram engine: adds up the profile stream on a thread of its own.
 *
 * The stream's source inserts into the current one of two input trees. One mutex is held for that,
 * and while the engine's thread swaps the trees; that thread then collapses the idle tree into the
 * totals. So adding never waits for collapsing, or for a snapshot.
 */
#pragma once

#include "histogram/snapshot.h"

struct histogram;

/* Which differences between samples the totals keep. Fewer take less memory. */
struct histogram_keys {
	bool threads;	   /* without it, one thread stands for all of its process name */
	bool thread_times; /* keeps them apart in the exact times, even so */
	bool cpus;
};

int histogram_create(const struct profile *profile, struct histogram_keys keys,
		     struct histogram **out, struct error *error);
void histogram_destroy(struct histogram *histogram);

/* For the stream's source. Intervals reach the totals at its next checkpoint. */
struct sink *histogram_sink(struct histogram *histogram);

/*
 * All that was added before the call. The totals are then multiplied by `keep`: 1 to go on adding
 * up, 0 to start afresh, and in between to decay, which forgets an entry once less than a hundredth
 * is left of its latest sample. For any one thread at a time.
 */
struct snapshot histogram_snapshot(struct histogram *histogram, double keep);
