/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The room in which a stack is taken, and its window on the user stack.
 *
 * All state is in a map value and each frame is a call to a global function: older verifiers
 * misjudge what a bpf_loop callback changes on the stack, and newer ones multiply its paths.
 */
#pragma once

#include "state.bpf.h"

/*
 * A sample or a waker's stack can interrupt a wait's. Otherwise all use the first, so that what it
 * remembers is fresh and in the processor's cache.
 */
#define WORKSPACE_COUNT 2

#define MAX_FRAMES (MAX_KERNEL_DEPTH + MAX_WALKED_DEPTH)
#define RECENT_RANGES 8

/* A return is costly where the kernel guards against speculation, so a loop's turn does several. */
#define FRAMES_PER_TURN 8
#define QUICK_FRAMES 24 /* that need no call */

#define WINDOW_WORDS (COPIED_PAGE / 8)
#define WINDOW_LEAD 64 /* registers are saved below the return address, which is read first */
#define LARGEST_WINDOW_READ 80

/* One read from user memory costs as much as all the rest of a step, so each serves several. */
struct window {
	__u64 start, size;
	__u64 words[WINDOW_WORDS + LARGEST_WINDOW_READ / 8];
};

struct workspace {
	struct window window;
	struct registers registers;
	/* Of the address space that was last walked. */
	__u64 image, version;
	struct code_range ranges[RECENT_RANGES];
	__u64 next_range;
	struct code_range range; /* the last frame's, like the block: the next is often in it */
	__u64 block_key;
	struct block block;
	struct rule rule;
	__u64 code_cache, code_cache_size; /* a JVM's, once its lesson is in hand */
	__u64 copy_end;
	bool copy_has_holes;
	__u32 in_use; /* in the first: how many are */
	struct stack_record record;
	__u64 frames[MAX_FRAMES + sizeof(struct registers) / 8];
	struct page_record page;
};

/* Room of this type for each workspace, on each CPU. */
#define PER_WORKSPACE(name, value)                       \
	struct {                                         \
		__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY); \
		__uint(max_entries, WORKSPACE_COUNT);    \
		__uint(key_size, sizeof(__u32));         \
		__uint(value_size, sizeof(value));       \
	} name SEC(".maps")

PER_WORKSPACE(workspaces, struct workspace);

static __always_inline struct workspace *workspace(__u32 id)
{
	return bpf_map_lookup_elem(&workspaces, &id);
}

/* Those that interrupt leave the count as they found it. */
static __always_inline __u32 enter_workspace(void)
{
	struct workspace *first = workspace(0);
	__u32 id = first ? first->in_use++ : WORKSPACE_COUNT;

	barrier();
	return id;
}

static __always_inline void leave_workspace(void)
{
	struct workspace *first = workspace(0);

	barrier();
	if (first)
		first->in_use--;
}

/* Up to the page's end, since the next may not be there. The one before is, if it has been read. */
__noinline int move_window(struct window *window, __u64 address)
{
	if (!window || address % 8)
		return false;

	__u64 before = address % COPIED_PAGE, most = 8 * WINDOW_WORDS;
	bool has_lead =
		before >= WINDOW_LEAD || address - WINDOW_LEAD - window->start < window->size;
	__u64 start = address - (has_lead ? WINDOW_LEAD : before);
	__u64 size = address - before + COPIED_PAGE - start;

	if (size > most)
		size = most;
	opaque(size);
	window->start = start;
	window->size =
		size <= most && !bpf_probe_read_user(window->words, size, (void *)start) ? size : 0;
	return window->size != 0;
}

/* Good for as many words as are left in the window, or NULL. */
static __always_inline const __u64 *in_window(struct window *window, __u64 address)
{
	if ((address - window->start >= window->size || address % 8) &&
	    !move_window(window, address))
		return NULL;
	return &window->words[(address - window->start) / 8 % WINDOW_WORDS];
}

/* False unless the word is in the window as it stands. */
static __always_inline bool peek(const struct window *window, __u64 address, __u64 *word)
{
	__u64 at = address - window->start;

	*word = window->words[at / 8 % WINDOW_WORDS];
	return at < window->size && !(at % 8);
}

static __always_inline bool has_room_for_frame(const struct workspace *work)
{
	return work->record.user_depth < MAX_WALKED_DEPTH;
}

static __always_inline void add_frame(struct workspace *work, __u64 address)
{
	__u64 slot = work->record.kernel_depth + work->record.user_depth++;

	opaque(slot);
	if (slot < MAX_FRAMES)
		work->frames[slot] = address;
}
