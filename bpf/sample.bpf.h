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
int bprof_sample(__u64 *ctx)
{
	struct thread *thread = thread_of(bpf_get_current_task_btf());
	struct cpu_state *cpu = this_cpu();
	__u64 now = bpf_ktime_get_ns();

	if (!cpu)
		return 0;

	__u64 weight = ticks_elapsed(cpu, now) * settings.period;

	if (!thread)
		return 0;

	__u32 id = enter_workspace();
	struct stack_record *record = begin_stack(id, RECORD_SAMPLE, now, thread);

	if (record) {
		record->weight = weight;
		record->wait.cpu = bpf_get_smp_processor_id();
	}
	if (!send_stack(ctx, id, (long)ctx[SAMPLED_PC_SLOT] < 0 ? IN_KERNEL : IN_USER_SPACE,
			thread->in_exec))
		thread->lost.on_cpu += weight;
	leave_workspace();
	return 0;
}
