/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Follows threads as they are born, renamed, moved and ended, and tells user space. */
#pragma once

#include "targets.bpf.h"

/* Adds what the thread's state says to its description. */
static __always_inline void describe_state(struct task_struct *task, struct thread *thread,
					   struct thread_record *record)
{
	enum kernel_state state = state_from_bits(task->__state);
	bool on_cpu = BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);

	/* No switch has said what kind of wait this is, and a later wake would hide it. */
	if (!thread->switched_out && !on_cpu && record->news != THREAD_BORN &&
	    state != KERNEL_RUNNABLE)
		thread->wait.state = state;
	record->serial = thread->serial;
	record->image = thread->image;
	record->own = thread->own;
	record->lost = thread->lost;
	record->wait = thread->wait;
	/* After the wait, so that they hold every summed wait before it. */
	barrier();
	record->totals = thread->totals;
	/* Last, so that any switch that the record reflects is ordered before it. */
	barrier();
	record->header.time = bpf_ktime_get_ns();
	if (on_cpu || thread->running) {
		record->wait.state = KERNEL_RUNNING;
		record->wait.cpu = task->thread_info.cpu;
	} else if (state != KERNEL_RUNNABLE) {
		record->wait.woken_at = record->header.time;
	}
	settle_wake_time(&record->wait, record->header.time);
}

static __always_inline void announce(void *ctx, struct task_struct *task, struct thread *thread,
				     struct thread_record *record)
{
	describe_state(task, thread, record);
	send(ctx, BUFFER_SIDEBAND, &record->header, sizeof(*record), 0);
}

/*
 * Decides afresh whether a described task is a target, and returns its state if it is or was.
 * The news becomes THREAD_JOINED or THREAD_LEFT where that has changed.
 */
static __always_inline struct thread *reconsider(struct task_struct *task,
						 struct thread_record *record)
{
	struct thread *thread = thread_of(task);
	bool executes = record->news == THREAD_EXECUTED;

	if (thread) {
		if (!thread->for_good && !is_target_for_now(address_of(task), record))
			record->news = THREAD_LEFT;
		return thread;
	}

	bool for_good = (executes && record->pid == settings.command_pid &&
			 task->start_time <= settings.started_at) ||
			is_target_for_good(address_of(task));

	if (!for_good && !is_target_for_now(address_of(task), record))
		return NULL;
	if (!executes && record->news != THREAD_FOUND)
		record->news = THREAD_JOINED;
	return adopt(task, record, for_good);
}

static __always_inline void forget_if_left(struct task_struct *task,
					   const struct thread_record *record)
{
	if (record->news != THREAD_LEFT)
		return;
	leave_seat(task);
	bpf_task_storage_delete(&threads, task);
}

/* Unlike sched_process_fork, this also sees io_uring's workers. */
SEC("tp_btf/task_newtask")
int BPF_PROG(bprof_birth, struct task_struct *task)
{
	struct task_struct *creator = bpf_get_current_task_btf();
	struct thread *parent = thread_of(creator);
	struct thread_record record = { .news = THREAD_BORN };

	struct thread *earlier = thread_of(task);

	/* Unless a census came first, it is that of a dead task whose last switch went unseen. */
	if (earlier && earlier->wait.left_at < task->start_time)
		leave_seat(task);
	if (!describe_task(address_of(task), &record))
		return 0;

	/* A listed thread has no heirs, so only these two kinds of target are handed down. */
	bool inherits = parent && parent->for_good && !is_wanted(TARGET_THREAD) &&
			(settings.inherit || task->tgid == creator->tgid);
	bool for_good = inherits || is_target_for_good(address_of(task));

	if (!for_good && !is_target_for_now(address_of(task), &record))
		return 0;

	struct thread *thread = adopt(task, &record, for_good);

	record.parent_image = image_of(creator);
	if (thread)
		announce(ctx, task, thread, &record);
	return 0;
}

/* An exec renames the task after it drops the old address space, and before it maps anything. */
SEC("tp_btf/task_rename")
int BPF_PROG(bprof_rename, struct task_struct *task, const char *name)
{
	bool executes = task == bpf_get_current_task_btf() &&
			BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
	struct thread_record record = { .news = executes ? THREAD_EXECUTED : THREAD_RENAMED };

	if (!describe_task(address_of(task), &record))
		return 0;
	__builtin_memset(record.name, 0, NAME_SIZE);
	bpf_probe_read_kernel_str(record.name, NAME_SIZE, name);
	if (record.tid == record.pid)
		__builtin_memcpy(record.process_name, record.name, NAME_SIZE);

	struct thread *thread = reconsider(task, &record);

	if (!thread)
		return 0;
	if (executes) {
		thread->image = record.image + 1;
		thread->in_exec = true;
		thread->own = record.own;
	}
	announce(ctx, task, thread, &record);
	forget_if_left(task, &record);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(bprof_exec, struct task_struct *task)
{
	struct thread *thread = thread_of(task);

	if (thread) {
		thread->image = image_of(task);
		thread->in_exec = false;
	}
	return 0;
}

/* This names only the leader of a process that moves. User space takes a census for the rest. */
SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(bprof_move, struct cgroup *cgroup, const char *path, struct task_struct *task)
{
	struct thread_record record = { .news = THREAD_RENAMED };
	struct thread *thread =
		describe_task(address_of(task), &record) ? reconsider(task, &record) : NULL;

	if (thread) {
		announce(ctx, task, thread, &record);
		forget_if_left(task, &record);
	}
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(bprof_exit, struct task_struct *task)
{
	struct thread *thread = thread_of(task);
	struct thread_record record = { .news = THREAD_EXITING };

	if (thread && describe_task(address_of(task), &record))
		announce(ctx, task, thread, &record);
	return 0;
}
