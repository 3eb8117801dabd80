/*
 * The profile stream: all that a live run or a recording hands on, and all that any output sees.
 *
 * Samples say where time went, by stack, and are partly estimates. Intervals say how much went to
 * each state, and are exact. One thread's intervals come in order and tile its time in the
 * profile; apart from that, the stream is only roughly in order of time.
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

enum thread_state {
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_SLEEPING,
	STATE_UNINTERRUPTIBLE,
	STATE_STOPPED,
	STATE_LOST,
	STATE_COUNT,
};

/* Why a thread left the CPU. The runnable tail of a blocked wait is not part of that reason. */
enum wait_reason {
	REASON_NONE, /* it is running */
	REASON_OTHER,
	REASON_LOCK,
	REASON_DISK,
	REASON_POLL,
	REASON_NETWORK,
	REASON_PIPE,
	REASON_SLEEP,
	REASON_CHILD,
	REASON_PAGE_FAULT,
	REASON_PREEMPTED,
	REASON_CPU_QUOTA,
	REASON_GIL,
	REASON_COUNT,
};

enum {
	SAMPLE_CONTINUED = 1 << 0,	    /* an earlier sample charged this wait's earlier part */
	SAMPLE_ONGOING = 1 << 1,	    /* the wait had not ended; the rest may follow */
	SAMPLE_WOKEN_BY_INTERRUPT = 1 << 2, /* there is then no waker, only its kernel stack */
};

/*
 * On the CPU: `state` is STATE_RUNNING, start == woken == time, and `length` is 0.
 *
 * Off it, a wait or a part of one: in `state` from `start` to `woken`, then runnable until `time`,
 * with start < time. The weight is spread evenly over that span, and it counts as
 * weight / length waits. A wait that was runnable throughout has woken == start.
 *
 * Time whose samples were dropped has STACK_LOST as its user stack, and STATE_RUNNING or, with a
 * span somewhere in which it was spent, STATE_LOST.
 */
struct sample {
	u64 start, woken, time;
	u64 weight;
	u64 length; /* of the whole wait so far, unclipped */
	thread_id thread;
	stack_id user, kernel; /* either may be STACK_NONE, or end in FRAME_TRUNCATED */
	thread_id waker;
	stack_id waker_user, waker_kernel;
	frame_id lock;	/* the global that holds the awaited lock */
	u32 lock_owner; /* a tid, or 0 */
	u16 cpu;	/* that it ran on, or left */
	u8 state;	/* enum thread_state */
	u8 reason;	/* enum wait_reason */
	u8 flags;
};

enum {
	INTERVAL_SWITCHED_OUT = 1 << 0, /* a wait begins here: these count the context switches */
};

/* What is known of a stretch whose switches were summed in the kernel: how much, but not when. */
struct state_totals {
	u64 time[STATE_LOST]; /* together, the whole stretch */
	u64 switches;
	u64 longest_wait; /* of those that ended in it */
};

/*
 * Never empty. The time between two checkpoints may split one state into two intervals.
 * A summed stretch is STATE_LOST with totals, so whatever ignores those is still not wrong.
 */
struct interval {
	u64 start, end;
	thread_id thread;
	u16 cpu;
	u8 state; /* enum thread_state */
	u8 flags;
	const struct state_totals *totals; /* or NULL; borrowed with the interval */
};

/*
 * Takes the stream, on the source's thread. Embed it, and find the owner with container_of.
 * The arrays are borrowed for the call.
 */
struct sink {
	void (*samples)(struct sink *sink, const struct sample *samples, size_t count);
	void (*intervals)(struct sink *sink, const struct interval *intervals, size_t count);
	/*
	 * The profile's `run` is up to date, and it is a good moment to flush. A live run calls it
	 * a few times a second, and every source calls it last, when all names are in. A failure
	 * ends the stream early.
	 */
	int (*checkpoint)(struct sink *sink, struct error *error);
};

/* As users type and read them: "sleeping", "page fault". */
const char *state_name(enum thread_state state);
const char *reason_name(enum wait_reason reason);

/* The share of a wait's weight that falls between two times. */
u64 sample_weight_between(const struct sample *sample, u64 from, u64 to);

/* Narrows a wait to a range, with its weight. False if nothing is left. */
bool sample_clip(struct sample *sample, u64 from, u64 to);

/* Narrows an interval to a range. False if nothing is left. Totals hold only for the whole. */
static inline bool interval_clip(struct interval *interval, u64 from, u64 to)
{
	if (interval->start < from) {
		interval->start = from;
		interval->flags &= ~INTERVAL_SWITCHED_OUT;
		interval->totals = NULL;
	}
	if (interval->end > to) {
		interval->end = to;
		interval->totals = NULL;
	}
	return interval->start < interval->end;
}
