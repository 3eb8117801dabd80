/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Decides which waits get a stack, and what it weighs, so that stacks are paid for by time. */
#pragma once

#include "thread.bpf.h"

/* A CPU aims at a round of stacks every 16 to 64 ms: 500 to 2000 a second. */
#define ROUND_STACKS 32
#define SHORTEST_ROUND (16 * MILLISECOND)
#define LONGEST_ROUND (64 * MILLISECOND)
#define HIGHEST_THRESHOLD (8 * SECOND)
/* After one round. With fewer, the first stacks of a large pool overflow the buffer for copies. */
#define MOST_DOUBLINGS 3

/* So that a busy pool cannot hide a quiet thread's stall behind a high threshold. */
#define LONG_WAIT (10 * MILLISECOND)
#define LONG_WAITS_PER_THREAD 4 /* a second */
#define LONG_WAITS_PER_ROUND 32 /* on each CPU, in LONGEST_ROUND */
#define QUIET_WAITS 16		/* between two long ones */

/* The threshold halves for each longest round that has passed without being filled. */
static __always_inline __u64 current_threshold(struct cpu_state *cpu, __u64 now)
{
	__u64 elapsed = now - cpu->round_started_at;

	if (cpu->threshold_shift && elapsed > LONGEST_ROUND) {
		__u64 rounds = elapsed / LONGEST_ROUND;

		cpu->threshold_shift -=
			rounds < cpu->threshold_shift ? rounds : cpu->threshold_shift;
		cpu->round_started_at = now;
		cpu->round_stacks = 0;
	}
	return settings.period << cpu->threshold_shift;
}

static __always_inline void count_stack(struct cpu_state *cpu, __u64 now, __u64 threshold)
{
	if (++cpu->round_stacks < ROUND_STACKS)
		return;
	for (__u32 step = 0; step < MOST_DOUBLINGS; step++)
		cpu->threshold_shift += now - cpu->round_started_at < SHORTEST_ROUND >> step &&
					threshold << (step + 1) <= HIGHEST_THRESHOLD;
	cpu->round_started_at = now;
	cpu->round_stacks = 0;
}

static __always_inline bool spare_exact_stack(struct cpu_state *cpu, struct thread *thread,
					      __u64 now)
{
	/* One delay to the whole pool must leave some for a thread that seldom waits. */
	bool quiet = thread->wait.number - thread->last_long_wait < QUIET_WAITS;

	thread->last_long_wait = thread->wait.number;
	/* Part of the count carries over, so a thread that always waits long stays out. */
	if (now - thread->long_waits_since > SECOND) {
		thread->long_waits_since = now;
		thread->long_waits /= 2;
	}
	if (now - cpu->exact_round_started_at > LONGEST_ROUND) {
		cpu->exact_round_started_at = now;
		cpu->exact_stacks = 0;
	}
	if (thread->long_waits++ >= LONG_WAITS_PER_THREAD ||
	    cpu->exact_stacks >= (quiet ? LONG_WAITS_PER_ROUND : LONG_WAITS_PER_ROUND / 2))
		return false;
	cpu->exact_stacks++;
	return true;
}

/* Each unit of the thread's position holds one point, at random. Counts those that it passes. */
static __always_inline __u64 points_passed(struct thread *thread, __u32 advance)
{
	__u64 points = 0;

	for (; points < 2 && advance > thread->to_point; points++) {
		__u32 next = bpf_get_prandom_u32() % UNIT;

		advance -= thread->to_point;
		thread->to_point = thread->after_point + next;
		thread->after_point = UNIT - next;
	}
	thread->to_point -= advance;
	return points;
}

/* The weight of a stack for this wait, or 0 if it gets none. */
static __always_inline __u64 draw(struct cpu_state *cpu, struct thread *thread, __u64 length,
				  __u64 now)
{
	if (thread->own ||
	    (settings.skips_cpus && settings.skipped_cpus[thread->wait.cpu % MAX_CPUS]))
		return 0;
	if (settings.every_wait)
		return length;

	__u64 threshold = current_threshold(cpu, now), weight = length;

	if (length < threshold) {
		if (length >= LONG_WAIT && spare_exact_stack(cpu, thread, now))
			return length;
		weight = threshold * points_passed(thread, (length << UNIT_BITS) / threshold);
	}
	if (weight)
		count_stack(cpu, now, threshold);
	return weight;
}
