/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Sends the part of a user stack that could not be walked, a page at a time: one page that is not
 * resident fails a whole read, and a full buffer should cost only the outer frames.
 */
#pragma once

#include "registers.bpf.h"
#include "unwind.bpf.h"

#define RED_ZONE 128
#define LARGEST_STACK (16 << 20)
#define LARGEST_SIGNAL_FRAME (16 << 10)

#define COPY_WITHOUT_TOP (32 << 10)
#define COPY_USUALLY (256 << 10)
#define COPY_FOR_LONG_WAIT (2 << 20)

struct copy {
	void *ctx;
	__u32 id;
};

static long copy_page(__u32 index, struct copy *copy)
{
	struct workspace *work = workspace(copy->id);

	if (!work || work->page.address >= work->copy_end)
		return 1;

	struct page_record *page = &work->page;

	if (bpf_probe_read_user(page->bytes, COPIED_PAGE, (void *)page->address)) {
		if (!work->copy_has_holes)
			return 1;
	} else if (!send(copy->ctx, BUFFER_PAGES, &page->header, sizeof(*page), 1)) {
		return 1;
	}
	page->address += COPIED_PAGE;
	return 0;
}

/* Where a signal was delivered on the alternate stack, finds the stack pointer that it left. */
static long find_interrupted_stack(__u32 index, __u32 *id)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct workspace *work = workspace(*id);
	__u64 base = task->sas_ss_sp, size = task->sas_ss_size, described[3];
	__u64 context = ((base + size) & ~15ULL) - 16 * index;

	if (!work || bpf_probe_read_user(described, sizeof(described),
					 (void *)context + UCONTEXT_ALTERNATE_STACK))
		return !work;
	if (described[0] != base || described[2] != size)
		return 0;
	bpf_probe_read_user(&work->registers.values[REG_SP], sizeof(__u64),
			    (void *)context + UCONTEXT_REGISTERS + 8 * UCONTEXT_SLOT(REG_SP));
	return 1;
}

static __always_inline __u64 nearer_top(__u64 sp, __u64 top, __u64 candidate)
{
	return candidate - sp < LARGEST_STACK && (!top || candidate < top) ? candidate : top;
}

/* Sets the workspace up to copy from its stack pointer. Returns whether that is on the alternate
 * stack. */
__noinline int plan_copy(__u32 id)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct workspace *work = workspace(id);

	if (!work)
		return false;

	__u64 sp = work->registers.values[REG_SP];
	bool alternate = sp - task->sas_ss_sp < task->sas_ss_size;
	__u64 most = work->record.weight < 10 * MILLISECOND ? COPY_USUALLY : COPY_FOR_LONG_WAIT;
	/* The main stack ends at its arguments, and a thread's at its thread-local storage. */
	__u64 top = alternate ? task->sas_ss_sp + task->sas_ss_size :
				nearer_top(sp, nearer_top(sp, 0, task->mm->start_stack),
					   thread_pointer(task));

	work->page.header =
		(struct record){ .kind = RECORD_PAGE, .time = work->record.header.time };
	work->page.serial = work->record.serial;
	work->page.address = (sp - RED_ZONE) & ~(__u64)(COPIED_PAGE - 1);
	work->copy_has_holes = top != 0;
	work->copy_end = !top ? sp + COPY_WITHOUT_TOP : top - sp < most ? top : sp + most;
	/* A runaway recursion would be copied at every sample, and still be cut. */
	if (work->record.user_depth == MAX_WALKED_DEPTH && work->copy_end != top)
		work->copy_end = 0;
	return alternate;
}

static __always_inline void copy_user_stack(void *ctx, __u32 id)
{
	struct copy copy = { ctx, id };
	bool alternate = plan_copy(id);

	bpf_loop(COPY_FOR_LONG_WAIT / COPIED_PAGE + 2, copy_page, &copy, 0);
	if (!alternate)
		return;
	bpf_loop(LARGEST_SIGNAL_FRAME / 16, find_interrupted_stack, &id, 0);
	if (!plan_copy(id))
		bpf_loop(COPY_FOR_LONG_WAIT / COPIED_PAGE + 2, copy_page, &copy, 0);
}
