/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Takes the current thread's kernel and user stacks, and sends them. */
#pragma once

#include "copy.bpf.h"
#include "kernel_stack.bpf.h"
#include "python.bpf.h"
#include "thread.bpf.h"

/* Starts a record in a workspace that has been entered, for the caller to add to. */
static __always_inline struct stack_record *begin_stack(__u32 id, enum record_kind kind, __u64 time,
							const struct thread *thread)
{
	struct workspace *work = workspace(id);

	if (!work)
		return NULL;
	work->record = (struct stack_record){ .header = { .kind = kind, .time = time } };
	if (thread) {
		work->record.serial = thread->serial;
		work->record.image = thread->image;
		work->record.lost = thread->lost;
	}
	return &work->record;
}

/* Adds the user stack, and returns the record's size. */
__noinline int add_user_stack(__u32 id, bool in_exec)
{
	struct workspace *work = workspace(id);

	if (!work)
		return 0;

	struct stack_record *record = &work->record;

	begin_user_stack(bpf_get_current_task_btf(), in_exec, record, &work->registers);

	__u64 sp = work->registers.values[REG_SP], fp = work->registers.values[REG_FP];

	if (record->end == WALK_UNFINISHED && work->registers.known)
		walk_user_stack(work, id);
	if (record->runtime == RUNTIME_PYTHON)
		add_python_notes(id, sp, fp);

	__u64 depth = record->kernel_depth + record->user_depth;

	opaque(depth);
	if (record->end != WALK_UNFINISHED || depth > MAX_FRAMES)
		return sizeof(*record) + 8 * depth;
	*(struct registers *)&work->frames[depth] = work->registers;
	return sizeof(*record) + 8 * depth + sizeof(struct registers);
}

/* Where the thread is, which says how to take its kernel stack. */
enum whereabouts {
	IN_USER_SPACE,
	IN_KERNEL,
	RESUMING,
};

static __always_inline bool send_stack(void *ctx, __u32 id, enum whereabouts where, bool in_exec)
{
	struct workspace *work = workspace(id);

	if (!work)
		return false;
	if (where == RESUMING)
		take_kernel_stack_of_wait(ctx, id, work);
	else if (where == IN_KERNEL)
		unwind_kernel_stack(ctx, work);

	__u64 size = add_user_stack(id, in_exec);

	if (work->record.note_count && !send_notes(ctx, id, &work->record))
		return false;
	opaque(size);
	if (size < sizeof(work->record) || size > sizeof(work->record) + sizeof(work->frames) ||
	    !send(ctx, BUFFER_EVENTS, &work->record.header, size, 1))
		return false;
	if (work->record.end == WALK_UNFINISHED && work->registers.known)
		copy_user_stack(ctx, id);
	return true;
}
