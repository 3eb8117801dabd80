/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The scheduler hooks. They run at every context switch, so the usual path through them touches
 * two threads' state, reads the clock, and stores one event.
 */
#pragma once

#include "draw.bpf.h"
#include "events.bpf.h"
#include "stack.bpf.h"
#include "targets.bpf.h"

/* Sends the wait that has just ended, and takes its weight from the thread. */
static __always_inline void send_wait(void *ctx, struct thread *thread, bool with_stack)
{
	__u32 id = enter_workspace();
	struct stack_record *record = begin_stack(id, RECORD_WAIT, thread->resumed_at, thread);

	if (record) {
		record->wait = thread->drawn;
		record->weight = thread->weight;
		record->tail_weight = thread->tail_weight;
		record->drawn_apart = thread->drawn_apart;
		record->end = WALK_CUT;
	}
	if (!record ||
	    !(with_stack ? send_stack(ctx, id, RESUMING, thread->in_exec) :
			   send(ctx, BUFFER_EVENTS, &record->header, sizeof(*record), 1)))
		thread->lost.off_cpu += thread->weight + thread->tail_weight;
	thread->weight = thread->tail_weight = 0;
	leave_workspace();
}

static __always_inline bool is_throttled(struct task_struct *task)
{
	return bpf_core_field_exists(task->se.cfs_rq->throttle_count) &&
	       task->se.cfs_rq->throttle_count;
}

/* The kernel skips a hook now and then. A skipped number makes that time lost, not wrong. */
static __always_inline void note_missed_switch(struct thread *thread)
{
	thread->wait.number++;
	thread->stretch_end = 0; /* or the gap would spoil the totals on both sides of it */
	count_loss(-EBUSY, 1);
}

static __always_inline void switch_out(struct thread *thread, struct task_struct *task,
				       enum kernel_state state, __u64 now)
{
	if (!thread->running && thread->switched_out)
		note_missed_switch(thread);
	/* No stack was taken at the resume: a kprobe is skipped while another program runs. */
	if (thread->weight | thread->tail_weight) {
		thread->lost.off_cpu += thread->weight + thread->tail_weight;
		thread->weight = thread->tail_weight = 0;
		count_loss(-EBUSY, 1);
	}
	thread->wait.left_at = now;
	thread->wait.cpu = bpf_get_smp_processor_id();
	thread->wait.state = state;
	thread->wait.throttled = state == KERNEL_RUNNABLE && is_throttled(task);
	thread->running = thread->drawn_apart = false;
	thread->switched_out = true;
}

static __always_inline void switch_in(void *ctx, struct cpu_state *cpu, struct thread *thread,
				      __u64 now, bool batched)
{
	struct wait *wait = &thread->wait;

	if (thread->running) {
		note_missed_switch(thread);
		wait->left_at = now;
	}
	if (wait->left_at > now) /* by another CPU's clock */
		wait->left_at = now;
	settle_wake_time(wait, now);
	if (batched)
		report_wait(ctx, cpu, thread, now);
	else
		end_stretch(ctx, thread, now);
	thread->running = true;
	if (settings.wakers && thread->drawn_apart)
		thread->tail_weight = draw(cpu, thread, now - wait->woken_at, now);
	else
		thread->weight = draw(cpu, thread, now - wait->left_at, now);
	if (thread->weight | thread->tail_weight) {
		thread->drawn = *wait;
		thread->resumed_at = now;
		cpu->settled_task = 0;
	}
	wait->number++;
	wait->woken_at = 0;
	if (!settings.has_resume_hook && thread->weight | thread->tail_weight)
		send_wait(ctx, thread, false);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(bprof_switch, bool preempt, struct task_struct *prev, struct task_struct *next,
	     unsigned int prev_state)
{
	struct thread *leaving = thread_of(prev), *entering = thread_of(next);
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return 0;
	cpu->settled_task = (__u64)next;
	if (!leaving) {
		opaque(entering); /* or clang ors the pointers, which older verifiers refuse */
		if (!entering)
			return 0;
	}

	__u64 now = bpf_ktime_get_ns();

	if (leaving) {
		/* With a signal pending it never slept, though older kernels still say so. */
		bool runnable = preempt || !prev->__state;

		switch_out(leaving, prev, runnable ? KERNEL_RUNNABLE : state_from_bits(prev_state),
			   now);
		if (leaving->wait.state == KERNEL_DEAD) {
			report_wait(ctx, cpu, leaving, now);
			leave_seat(prev);
		}
	}
	if (entering)
		switch_in(ctx, cpu, entering, now, true);
	return 0;
}

/* This and introduce_bystander() are apart since a walk needs most of the 512 bytes of stack. */
static __noinline int make_up_for_skipped_switch(void *ctx, struct cpu_state *cpu,
						 struct thread *thread)
{
	switch_in(ctx, cpu, thread, bpf_ktime_get_ns(), false);
	return 0;
}

/* The thread is current again, and its stack is still the one that it waited with. */
static __always_inline int resume(void *ctx)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return 0;

	bool settled = cpu->settled_task == bpf_get_current_task();

	cpu->settled_task = 0;
	if (settled)
		return 0;

	struct thread *thread = thread_of(bpf_get_current_task_btf());

	if (!thread)
		return 0;
	if (!thread->running)
		make_up_for_skipped_switch(ctx, cpu, thread);
	if (thread->weight | thread->tail_weight)
		send_wait(ctx, thread, true);
	return 0;
}

SEC("tp_btf/sched_exit_tp")
int BPF_PROG(bprof_resume, bool is_switch)
{
	return is_switch ? resume(ctx) : 0;
}

/* For kernels without sched_exit_tp. */
SEC("kprobe")
int bprof_resume_kprobe(void *ctx)
{
	return resume(ctx);
}

static __noinline int introduce_bystander(void *ctx, struct stack_record *record)
{
	struct thread_record bystander = { .news = THREAD_BYSTANDER };

	if (!describe_task(address_of(bpf_get_current_task_btf()), &bystander))
		return 0;
	bystander.header.time = record->header.time;
	record->serial = bystander.serial = BYSTANDER_SERIAL | bystander.tid;
	record->image = bystander.image;
	return send(ctx, BUFFER_SIDEBAND, &bystander.header, sizeof(bystander), 0);
}

static __always_inline void send_waker(void *ctx, __u32 id, const struct thread *woken, __u64 now)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *waker = thread_of(task);
	struct stack_record *record = begin_stack(id, RECORD_WAKER, now, waker);

	if (!record)
		return;
	record->woken_serial = woken->serial;
	record->wait.number = woken->wait.number;
	record->weight = woken->weight;
	if (!waker)
		introduce_bystander(ctx, record);
	/* Without a serial it is the idle task, or outside bprof's pid namespace. */
	send_stack(ctx, id, IN_KERNEL,
		   !record->serial || BPF_CORE_READ_BITFIELD_PROBED(task, in_execve));
}

SEC("tp_btf/sched_waking")
int BPF_PROG(bprof_wake, struct task_struct *task)
{
	struct thread *thread = thread_of(task);

	if (!thread)
		return 0;

	__u64 now = bpf_ktime_get_ns();

	thread->wait.woken_at = now;
	if (!settings.wakers || thread->running || thread->drawn_apart ||
	    thread->wait.state == KERNEL_RUNNABLE || now <= thread->wait.left_at)
		return 0;

	struct cpu_state *cpu = this_cpu();

	/* The waker's stack is gone by the resume, so the blocked part is drawn for here. */
	if (cpu) {
		thread->drawn_apart = true;
		thread->weight = draw(cpu, thread, now - thread->wait.left_at, now);
		if (thread->weight) {
			send_waker(ctx, enter_workspace(), thread, now);
			leave_workspace();
		}
	}
	return 0;
}
