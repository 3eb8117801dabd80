/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Takes the current kernel stack. */
#pragma once

#include "registers.bpf.h"
#include "workspace.bpf.h"

static __always_inline void unwind_kernel_stack(void *ctx, struct workspace *work)
{
	long size = bpf_get_stack(ctx, work->frames, 8 * MAX_KERNEL_DEPTH, 0);

	work->record.kernel_depth = size > 0 ? (__u64)size / 8 : 0;
}

#ifdef ARCH_X86_64

/*
 * The kernel's unwinder takes a third of a microsecond a frame on x86-64, and threads keep waiting
 * in the same few places. So a stack is remembered with where each return address lay. If they all
 * lie there again it is the same stack, since each says how far it is to the next.
 */
#define KERNEL_STACK_WORDS 256
#define KNOWN_DEPTH 32
#define KNOWN_SETS 16 /* by system call */
#define KNOWN_WAYS 4
#define FRAMES_BELOW_CONTEXT 2 /* the program's and its caller's, which are always the same */

struct known_stack {
	__u32 depth;
	__u32 placed; /* all, or all but a system call's entry, which lies a random way further */
	__u8 slots[KNOWN_DEPTH];
	__u64 frames[KNOWN_DEPTH];
};

struct known_stacks {
	__u64 next_way;
	struct known_stack draft;
	struct known_stack sets[KNOWN_SETS][KNOWN_WAYS];
};

PER_WORKSPACE(known_stacks, struct known_stacks);

__noinline int is_on_stack(const struct known_stack *known, const struct window *stack)
{
	if (!known || !stack || known->placed <= FRAMES_BELOW_CONTEXT)
		return false;
	for (__u32 i = FRAMES_BELOW_CONTEXT; i < KNOWN_DEPTH && i < known->placed; i++)
		if (8 * known->slots[i] >= stack->size ||
		    stack->words[known->slots[i]] != known->frames[i])
			return false;
	return true;
}

/* Returns whether the search ends here. An address that is there twice may be left over. */
__noinline int place_frame(struct known_stacks *all, __u64 word, __u64 slot)
{
	if (!all)
		return true;

	struct known_stack *draft = &all->draft;
	__u64 next = draft->placed;

	if (word != draft->frames[next % KNOWN_DEPTH])
		return next > FRAMES_BELOW_CONTEXT &&
		       word == draft->frames[(next - 1) % KNOWN_DEPTH];
	opaque(next);
	draft->slots[next % KNOWN_DEPTH] = slot;
	draft->placed++;
	return false;
}

/* Keeps the workspace's kernel stack, unless a tracer has taken over some of its returns. */
__noinline int remember_kernel_stack(__u32 id, __s64 syscall)
{
	struct known_stacks *all = bpf_map_lookup_elem(&known_stacks, &id);
	struct workspace *work = workspace(id);

	if (!work || !all || work->record.kernel_depth > KNOWN_DEPTH)
		return 0;

	struct known_stack *draft = &all->draft;
	__u64 wanted = work->record.kernel_depth - (syscall >= 0);

	draft->depth = work->record.kernel_depth;
	draft->placed = FRAMES_BELOW_CONTEXT;
	__builtin_memcpy(draft->frames, work->frames, sizeof(draft->frames));
	for (__u64 slot = 0; slot < KERNEL_STACK_WORDS && 8 * slot < work->window.size; slot++) {
		if (place_frame(all, work->window.words[slot], slot))
			return 0;
		if (draft->placed == wanted) {
			all->sets[(__u64)syscall % KNOWN_SETS][all->next_way++ % KNOWN_WAYS] =
				*draft;
			return 0;
		}
	}
	return 0;
}

static __always_inline void take_kernel_stack_of_wait(void *ctx, __u32 id, struct workspace *work)
{
	struct pt_regs *entry = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	struct known_stacks *all = bpf_map_lookup_elem(&known_stacks, &id);
	__u64 start = address_of(ctx), size = address_of(entry) - start; /* both lie on the stack */
	__s64 syscall = syscall_number(entry);

	if (size > 8 * KERNEL_STACK_WORDS)
		size = 8 * KERNEL_STACK_WORDS;
	opaque(size);
	work->window.size =
		size <= 8 * KERNEL_STACK_WORDS &&
				!bpf_probe_read_kernel(work->window.words, size, (void *)start) ?
			size :
			0;
	for (int way = 0; all && way < KNOWN_WAYS; way++) {
		const struct known_stack *known = &all->sets[(__u64)syscall % KNOWN_SETS][way];

		if (is_on_stack(known, &work->window)) {
			work->record.kernel_depth = known->depth;
			__builtin_memcpy(work->frames, known->frames, sizeof(known->frames));
			return;
		}
	}
	unwind_kernel_stack(ctx, work);
	remember_kernel_stack(id, syscall);
}

#else /* Frame pointers make it quick. */

#define take_kernel_stack_of_wait(ctx, id, work) unwind_kernel_stack(ctx, work)

#endif
