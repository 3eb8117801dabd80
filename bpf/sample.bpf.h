/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The on-CPU sampler. */
#pragma once

#include "stack.bpf.h"

/*
 * A timer that fires late skips the ticks that it missed, as when the hypervisor took the CPU.
 * They belong to the thread that was on it.
 */
static __always_inline __u64 ticks_elapsed(struct cpu_state *cpu, __u64 now)
{
	__u64 lateness = now - cpu->tick_due_at, ticks = 1;

	if (lateness > SECOND) /* or early: the schedule is not known yet */
		cpu->tick_due_at = now - settings.period / 4;
	else
		ticks += lateness / settings.period;
	cpu->tick_due_at += ticks * settings.period;
	return ticks;
}

SEC("perf_event")
int bprof_sample(void *ctx)
{
	struct thread *thread = thread_of(bpf_get_current_task_btf());
	struct cpu_state *cpu = this_cpu();
	__u64 now = bpf_ktime_get_ns();

	if (!cpu)
		return 0;

	__u64 weight = ticks_elapsed(cpu, now) * settings.period;
	struct stack_record *record =
		thread ? begin_stack(FOR_SAMPLE, RECORD_SAMPLE, now, thread) : NULL;

	if (!record)
		return 0;
	record->weight = weight;
	record->wait.cpu = bpf_get_smp_processor_id();
	if (!send_stack(ctx, FOR_SAMPLE, thread->in_exec))
		thread->lost.on_cpu += weight;
	return 0;
}
