/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Visits every task: finds the targets that no hook has seen, and reports each target's state and,
 * on request, where it waits. One census runs at a time.
 */
#pragma once

#include "lifetime.bpf.h"
#include "registers.bpf.h"

/* Waits that began before this get a RECORD_OPEN_WAIT. Set by user space. */
__u64 census_waits_before;

static struct {
	struct stack_record record;
	__u64 frames[MAX_KERNEL_DEPTH];
	struct registers registers;
} open_wait;

static __always_inline void write_open_wait(struct seq_file *out, struct task_struct *task,
					    const struct thread *thread,
					    const struct thread_record *described)
{
	struct stack_record *record = &open_wait.record;
	long size = bpf_get_task_stack(task, open_wait.frames, sizeof(open_wait.frames), 0);
	__u64 kernel_size = size > 0 ? size : 0;

	opaque(kernel_size);
	if (kernel_size > sizeof(open_wait.frames))
		return;
	*record = (struct stack_record){
		.header = { .size = sizeof(*record) - sizeof(record->header.size) + kernel_size +
				    sizeof(open_wait.registers),
			    .kind = RECORD_OPEN_WAIT,
			    .time = described->header.time },
		.image = described->image,
		.wait = described->wait,
		.lost = described->lost,
		.serial = described->serial,
		.kernel_depth = kernel_size / 8,
	};
	begin_user_stack(task, thread->in_exec, record, &open_wait.registers);
	bpf_seq_write(out, record, sizeof(*record) + kernel_size);
	bpf_seq_write(out, &open_wait.registers, sizeof(open_wait.registers));
}

SEC("iter/task")
int bprof_census(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct seq_file *out = ctx->meta->seq;
	struct thread_record record = { .news = THREAD_FOUND };

	if (!self.pid_namespace)
		learn_self();
	if (!task || task->exit_state || !describe_task(address_of(task), &record))
		return 0;

	/* One that is past the exit hook would never be heard of again. */
	struct thread *thread =
		task->flags & PF_EXITING ? thread_of(task) : reconsider(task, &record);

	if (!thread)
		return 0;
	describe_state(task, thread, &record);
	record.header.size = sizeof(record) - sizeof(record.header.size);
	/* A full buffer has this task visited again. */
	if (bpf_seq_write(out, &record, sizeof(record)))
		return 0;
	if (record.news == THREAD_FOUND && record.wait.state != KERNEL_RUNNING && !thread->own &&
	    record.wait.left_at < census_waits_before)
		write_open_wait(out, task, thread, &record);
	forget_if_left(task, &record);
	return 0;
}
