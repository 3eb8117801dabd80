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

/* Accounts for the time up to `end`, if there is any, and returns the next free interval. */
static inline struct interval *timeline_extend(struct timeline *timeline, struct interval *out,
					       u64 end, u8 state, u16 cpu)
{
	if (end <= timeline->accounted_until)
		return out;
	*out = (struct interval){
		.start = timeline->accounted_until, .end = end, .cpu = cpu, .state = state
	};
	timeline->accounted_until = end;
	return out + 1;
}

/*
 * At `time` the thread was running, dead, in this wait, or, if `resumed`, at its end. Stores the
 * intervals that this adds, without their thread, and returns how many. Inline, since it runs for
 * every switch.
 */
static inline size_t timeline_report(struct timeline *timeline, const struct wait *wait, u64 time,
				     bool resumed, struct interval out[MAX_INTERVALS_PER_REPORT])
{
	int32_t missed = wait->number - timeline->next_wait;
	bool running = wait->state == KERNEL_RUNNING;
	struct interval *next = out;

	if (missed < 0 || (!missed && running && timeline->in_wait))
		return 0;
	if (missed)
		timeline->in_wait = false;
	next = timeline_extend(timeline, next, running ? time : wait->left_at,
			       missed ? STATE_LOST : STATE_RUNNING, wait->cpu);
	if (!running && wait->state != KERNEL_DEAD) {
		struct interval *first = next;

		next = timeline_extend(timeline, next, wait->woken_at, wait->state, wait->cpu);
		next = timeline_extend(timeline, next, time, STATE_RUNNABLE, wait->cpu);
		if (next > first && !timeline->in_wait)
			first->flags = INTERVAL_SWITCHED_OUT;
		timeline->in_wait = !resumed && (timeline->in_wait || next > first);
		if (!resumed)
			timeline->open = *wait;
	}
	timeline->next_wait = wait->number + resumed;
	return next - out;
}

/*
 * Accounts for the waits that the kernel has summed since these totals were last taken. False if
 * that adds no time. Otherwise stores one stretch, which points to `totals` unless it has a gap.
 */
bool timeline_take_totals(struct timeline *timeline, const struct wait_totals *summed,
			  struct interval *stretch, struct state_totals *totals);
