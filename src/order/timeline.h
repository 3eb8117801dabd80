/*
 * Turns what the kernel says of one thread's waits into intervals that tile its time. Waits are
 * numbered, so a repeated report adds nothing, and a gap is lost time, never a long wait or run.
 */
#pragma once

#include "bpf/records.h"
#include "profile/stream.h"

#define MAX_INTERVALS_PER_REPORT 3

struct timeline {
	u64 accounted_until;
	u32 next_wait;
	bool in_wait; /* part of wait `next_wait` has been accounted for */

	/* Only for summed waits. */
	struct wait open; /* that wait, as last reported */
	struct wait_totals taken;
};

/* From `time` on, at which the thread was in this wait, or running before it. */
static inline struct timeline timeline_from(u64 time, const struct wait *wait)
{
	return (struct timeline){
		.accounted_until = time,
		.next_wait = wait->number,
		.in_wait = wait->state != KERNEL_RUNNING && wait->left_at <= time,
		.open = *wait,
	};
}

/*
 * At `time` the thread was running, dead, in this wait, or, if `resumed`, at its end. Stores the
 * intervals that this adds, without their thread, and returns how many.
 */
size_t timeline_report(struct timeline *timeline, const struct wait *wait, u64 time, bool resumed,
		       struct interval out[MAX_INTERVALS_PER_REPORT]);

/*
 * Accounts for the waits that the kernel has summed since these totals were last taken. False if
 * that adds no time. Otherwise stores one stretch, which points to `totals` unless it has a gap.
 */
bool timeline_take_totals(struct timeline *timeline, const struct wait_totals *summed,
			  struct interval *stretch, struct state_totals *totals);
