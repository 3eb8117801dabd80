/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Walks the current user stack as far as the lessons so far reach.
 *
 * All state is in a map value and each frame is a call to a global function: older verifiers
 * misjudge what a bpf_loop callback changes on the stack, and newer ones multiply its paths.
 */
#pragma once

#include "hotspot.bpf.h"
#include "lessons.h"
#include "notes.bpf.h"
#include "step.h"

#define MAX_FRAMES (MAX_KERNEL_DEPTH + MAX_WALKED_DEPTH)

#define WINDOW_WORDS 128
#define WINDOW_LEAD 64 /* registers are saved below the return address, which is read first */
#define RECENT_RULES 256

/* One read from user memory costs as much as all the rest of a step, so each serves several. */
struct window {
	__u64 start, size;
	__u64 words[WINDOW_WORDS];
};

struct recent_rule {
	__u64 place; /* the file, above the offset */
	struct rule rule;
};

struct workspace {
	struct window window;
	struct registers registers;
	struct code_range range; /* the last frame's, like the block: the next is often in it */
	__u64 block_key;
	struct block block;
	struct jvm_walk jvm;
	bool has_jvm; /* and its lesson */
	struct page_record page;
	__u64 copy_end;
	bool copy_has_holes;
	struct stack_record record;
	__u64 frames[MAX_FRAMES + sizeof(struct registers) / 8];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, WORKSPACE_COUNT);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct workspace));
} workspaces SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, WORKSPACE_COUNT *RECENT_RULES);
	__type(key, __u32);
	__type(value, struct recent_rule);
} recent_rules SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_ADDRESS_SPACES);
	__type(key, __u64);
	__type(value, struct address_space);
} spaces SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_BLOCKS);
	__type(key, __u64);
	__type(value, struct block);
} blocks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct rule_store));
} rules SEC(".maps");

static __always_inline struct workspace *workspace(__u32 id)
{
	return bpf_map_lookup_elem(&workspaces, &id);
}

/* Within one page, since the next may not be there. */
__noinline int move_window(struct window *window, __u64 address)
{
	__u64 before = address % COPIED_PAGE;
	__u64 start = address - (before < WINDOW_LEAD ? before : WINDOW_LEAD);
	__u64 size = COPIED_PAGE - start % COPIED_PAGE;

	if (!window || address % 8)
		return false;
	if (size > sizeof(window->words))
		size = sizeof(window->words);
	opaque(size);
	window->start = start;
	window->size = size <= sizeof(window->words) &&
				       !bpf_probe_read_user(window->words, size, (void *)start) ?
			       size :
			       0;
	return window->size != 0;
}

/* `memory` is a struct window. */
static __always_inline bool read_stack(void *memory, __u64 address, __u64 *word)
{
	struct window *window = memory;

	if ((address - window->start >= window->size || address % 8) &&
	    !move_window(window, address))
		return false;
	*word = window->words[(address - window->start) / 8 % WINDOW_WORDS];
	return true;
}

__noinline int learned_range(__u64 image, __u64 version, __u64 address, struct code_range *range)
{
	struct address_space *space = bpf_map_lookup_elem(&spaces, &image);

	if (!space || !range)
		return false;

	__u64 index = 0, left = space->count;

	for (int i = 0; i < 8 && left > 1; i++) {
		__u64 half = left / 2, probe = index + half;

		opaque(probe);
		if (probe >= MAX_CODE_RANGES)
			return false;
		index += if_at_most(space->ranges[probe].start, address, half);
		left -= half;
	}
	opaque(index);
	if (index >= MAX_CODE_RANGES)
		return false;
	*range = space->ranges[index];
	/* The kernel reuses a replaced value at once, so look at the version last. */
	barrier();
	return address - range->start < range->size && space->version == version;
}

__noinline int learned_rule(__u32 id, __u64 offset, struct rule *rule)
{
	struct workspace *work = workspace(id);
	struct rule_store *store = bpf_map_lookup_elem(&rules, &(__u32){ 0 });

	if (!work || !store || !rule)
		return false;

	__u64 key = block_key(work->range.file, offset);

	if (key != work->block_key) {
		struct block *block = bpf_map_lookup_elem(&blocks, &key);

		if (!block)
			return false;
		work->block = *block;
		work->block_key = key;
	}
	return find_rule(store, work->block, offset, rule);
}

/* A file's rules never change, and one sample's callers are mostly the last one's. */
static __always_inline bool recall_rule(__u32 id, __u32 file, __u64 offset, struct rule *rule)
{
	__u64 place = (__u64)file << 32 | offset;
	__u32 slot = id * RECENT_RULES + (place * 0x9e3779b97f4a7c15ULL >> 32) % RECENT_RULES;
	struct recent_rule *recent = bpf_map_lookup_elem(&recent_rules, &slot);

	if (!recent || offset >> 32)
		return learned_rule(id, offset, rule);
	if (recent->place != place) {
		if (!learned_rule(id, offset, rule))
			return false;
		*recent = (struct recent_rule){ place, *rule };
	}
	*rule = recent->rule;
	return true;
}

__noinline int apply_rule(struct registers *registers, const struct rule *rule,
			  struct window *window)
{
	return registers && rule && window ? step(registers, rule, window) : WALK_CUT;
}

/* Steps by the frame's rule and gives its address, or leaves it for user space. */
static __always_inline bool walk_native_frame(__u32 id, struct workspace *work, __u64 *address)
{
	struct stack_record *record = &work->record;
	struct code_range *range = &work->range;
	struct rule rule = frame_pointer_rule;

	if (*address - range->start >= range->size &&
	    !learned_range(record->image, record->version, *address, range))
		return false;
	if (range->file == CODE_WITHOUT_FILE ?
		    record->runtime == RUNTIME_HOTSPOT && !work->has_jvm :
		    !recall_rule(id, range->file, *address - range->start + range->offset, &rule))
		return false;
	*address = frame_address(&work->registers, &rule);
	record->end = apply_rule(&work->registers, &rule, &work->window);
	return true;
}

/* Returns whether the walk stops here. */
__noinline int walk_frame(__u32 id)
{
	struct workspace *work = workspace(id);

	if (!work)
		return true;

	struct stack_record *record = &work->record;
	__u64 address = lookup_address(&work->registers);

	if (work->has_jvm && in_code_cache(&work->jvm.lesson, address) ?
		    !walk_jvm_frame(id, &work->jvm, &work->registers, record) :
		    !walk_native_frame(id, work, &address))
		return true;

	__u64 slot = record->kernel_depth + record->user_depth;

	opaque(slot);
	if (slot >= MAX_FRAMES)
		return true;
	work->frames[slot] = address;
	record->user_depth++;
	return record->end != WALK_UNFINISHED;
}

static long walk_next(__u32 depth, __u32 *id)
{
	return walk_frame(*id) ? 1 : 0;
}

/* Starts from the workspace's registers. */
static __always_inline void walk_user_stack(struct workspace *work, __u32 id)
{
	struct address_space *space = bpf_map_lookup_elem(&spaces, &work->record.image);

	if (!space)
		return;
	work->record.version = space->version;
	work->record.runtime = space->runtime;
	work->range.size = work->window.size = 0;
	work->block_key = 0;
	work->has_jvm = work->record.runtime == RUNTIME_HOTSPOT &&
			begin_jvm_walk(&work->jvm, work->record.image);
	bpf_loop(MAX_WALKED_DEPTH, walk_next, &id, 0);
	if (work->has_jvm && work->record.end == WALK_UNFINISHED)
		note_collections(id, &work->jvm, &work->record);
}
