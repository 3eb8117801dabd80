/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Gets every wait to user space: as an event in its CPU's batch, or, while that CPU has no credit
 * because user space is behind, as part of its thread's totals.
 */
#pragma once

#include "thread.bpf.h"

/* Totals are cut this often from the profile's start, so that round times do not divide them. */
#define STRETCH (250 * MILLISECOND)

/* Set by user space, once it knows them. */
volatile __u64 profile_start, profile_end = -1ULL;

/* A batch that finds no room stays where it is, and its CPU has no credit until it has gone. */
static __always_inline void flush_batch(void *ctx, struct cpu_state *cpu, __u32 credit)
{
	struct switches_record *batch = &cpu->batch;
	__u64 count = batch->count;

	opaque(count);
	batch->header.kind = RECORD_SWITCHES;
	if (batch->count && count <= SWITCH_BATCH &&
	    send(ctx, BUFFER_EVENTS, &batch->header,
		 __builtin_offsetof(struct switches_record, events) +
			 count * sizeof(batch->events[0]),
		 0))
		batch->count = 0;
	cpu->credit = batch->count ? 0 : credit;
}

/*
 * User space runs this on a CPU, by an interrupt that cannot fall inside a switch. Returns whether
 * the batch is now empty.
 */
SEC("raw_tp")
int BPF_PROG(bprof_flush, __u32 credit)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return true;
	flush_batch(ctx, cpu, credit);
	return !cpu->batch.count;
}

static __always_inline __u64 no_later_than(__u64 end, __u64 time)
{
	return time < end ? time : end;
}

/* Totals cannot be clipped afterwards, so they stop at the profile's end. */
static __always_inline void add_to_totals(struct thread *thread, __u64 now)
{
	struct wait_totals *totals = &thread->totals;
	const struct wait *wait = &thread->wait;
	__u64 end = profile_end;

	if (totals->until >= end)
		return;

	__u64 left_at = no_later_than(end, wait->left_at);
	__u64 woken_at = no_later_than(end, wait->woken_at);

	totals->until = now = no_later_than(end, now);
	totals->time[(__u32)(wait->state - KERNEL_RUNNABLE) % WAIT_STATES] += woken_at - left_at;
	totals->time[0] += now - woken_at;
	if (now - left_at > totals->longest)
		totals->longest = now - left_at;
	totals->switches += now > left_at;
	totals->waits++;
	totals->next_wait = wait->number + 1;
	totals->seal = totals_seal(totals);
	thread->has_unsent_totals = true;
}

static __always_inline struct switch_event event_of(const struct thread *thread, __u64 now)
{
	return (struct switch_event){ now, thread->wait, thread->serial };
}

/* Sends the totals and the wait that follows them. Without room, that wait joins them instead. */
static __always_inline void end_stretch(void *ctx, struct thread *thread, __u64 now)
{
	struct totals_record record = { { .kind = RECORD_TOTALS, .time = now },
					event_of(thread, now),
					thread->totals };
	bool dead = thread->wait.state == KERNEL_DEAD;
	__u64 start = profile_start;

	/* Of bprof's own threads only the running time is shown, which totals cannot express. */
	if (start && !thread->own)
		thread->stretch_end = now + STRETCH - (now + STRETCH - start % STRETCH) % STRETCH;
	if (send(ctx, BUFFER_EVENTS, &record.header, sizeof(record), dead)) {
		thread->has_unsent_totals = false;
		thread->totals.longest = 0;
	} else if (!dead) {
		add_to_totals(thread, now);
	}
}

/* The thread's wait has ended, or it has died. Only with interrupts off, for the flush's sake. */
static __always_inline void report_wait(void *ctx, struct cpu_state *cpu, struct thread *thread,
					__u64 now)
{
	if (__builtin_expect(cpu->credit && !thread->has_unsent_totals, 1)) {
		cpu->batch.events[cpu->batch.count % SWITCH_BATCH] = event_of(thread, now);
		if (++cpu->batch.count >= SWITCH_BATCH)
			flush_batch(ctx, cpu, cpu->credit - 1);
	} else if (!cpu->credit && now < thread->stretch_end && thread->wait.state != KERNEL_DEAD) {
		add_to_totals(thread, now);
	} else {
		end_stretch(ctx, thread, now);
	}
}
