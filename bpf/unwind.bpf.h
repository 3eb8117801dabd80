/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Walks the current user stack as far as the lessons so far reach. */
#pragma once

#include "hotspot.bpf.h"
#include "step.h"

#define RECENT_RULES 1024
#define PLAIN (1ULL << 63)
#define CALLERS_REGISTERS (1U << REG_SP | 1U << REG_FP | 1U << REG_BASE)

struct recent_rule {
	__u64 place; /* PLAIN if the rule is, the file, and the offset */
	struct rule rule;
};

PER_WORKSPACE(recent_rules, struct recent_rule[RECENT_RULES]);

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

/* `memory` is a struct window. */
static __always_inline bool read_stack(void *memory, __u64 address, __u64 *word)
{
	const __u64 *found = in_window(memory, address);

	if (found)
		*word = *found;
	return found;
}

static __always_inline bool learned_range(__u64 image, __u64 version, __u64 address,
					  struct code_range *range)
{
	struct address_space *space = bpf_map_lookup_elem(&spaces, &image);

	if (!space)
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

/* Sets the workspace's range. */
__noinline int enter_range(__u32 id, __u64 address)
{
	struct workspace *work = workspace(id);

	if (!work)
		return false;
	for (int i = 0; i < RECENT_RANGES; i++) {
		if (address - work->ranges[i].start < work->ranges[i].size) {
			work->range = work->ranges[i];
			return true;
		}
	}
	if (!learned_range(work->image, work->version, address, &work->range))
		return false;
	work->ranges[work->next_range++ % RECENT_RANGES] = work->range;
	return true;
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
	return find_rule(store, &work->block, offset, rule);
}

static __always_inline struct recent_rule *recent_rule(struct recent_rule *all, __u64 place)
{
	return &all[mix(0, place) % RECENT_RULES];
}

static __always_inline bool is_plain(const struct rule *rule)
{
	return rule->kind == RULE_CFA && !rule->flags &&
	       rule->return_address.kind == PLACE_AT_CFA &&
	       (rule->cfa_register == REG_SP || rule->cfa_register == REG_FP);
}

/* A file's rules never change, and one sample's callers are mostly the last one's. */
static __always_inline bool recall_rule(__u32 id, __u32 file, __u64 offset, struct rule *rule)
{
	struct recent_rule *all = bpf_map_lookup_elem(&recent_rules, &id);
	__u64 place = (__u64)file << 32 | offset;

	if (!all || offset >> 32)
		return learned_rule(id, offset, rule);

	struct recent_rule *recent = recent_rule(all, place);

	if ((recent->place & ~PLAIN) != place) {
		if (!learned_rule(id, offset, rule))
			return false;
		*recent = (struct recent_rule){ is_plain(rule) ? place | PLAIN : place, *rule };
	}
	*rule = recent->rule;
	return true;
}

/* As recover(), for a register that a plain rule keeps or saves. */
static __always_inline bool restore(const struct window *window, struct place place, __u64 cfa,
				    __u64 *value)
{
	return place.kind == PLACE_SAME ||
	       (place.kind == PLACE_AT_CFA && peek(window, cfa + place.offset, value));
}

/*
 * Does what step() would, several times as fast, while the frames are of the commonest kind and all
 * that they need is at hand: the range, the rule and that part of the stack.
 */
__noinline int walk_plain_frames(__u32 id)
{
	struct recent_rule *all = bpf_map_lookup_elem(&recent_rules, &id);
	struct workspace *work = workspace(id);

	if (!work || !all)
		return 0;

	const struct code_range *range = &work->range;
	struct registers *registers = &work->registers;
	__u64 *values = registers->values;

	for (int i = 0; i < QUICK_FRAMES; i++) {
		__u64 address = registers->pc - 1, fp = values[REG_FP], base = values[REG_BASE],
		      pc = 0;
		__u64 place = ((__u64)range->file << 32) + address - range->start + range->offset;
		const struct recent_rule *recent = recent_rule(all, place);
		const struct rule *rule = &recent->rule;
		__u64 cfa = (rule->cfa_register == REG_SP ? values[REG_SP] : fp) + rule->cfa_offset;

		if (address - range->start >= range->size || recent->place != (place | PLAIN) ||
		    cfa == values[REG_SP] ||
		    !restore(&work->window, rule->return_address, cfa, &pc) ||
		    !restore(&work->window, rule->fp, cfa, &fp) ||
		    !restore(&work->window, rule->base, cfa, &base) || !has_room_for_frame(work))
			break;
		add_frame(work, address);
		registers->pc = pc & CODE_ADDRESS_MASK;
		values[REG_SP] = cfa;
		values[REG_FP] = fp;
		values[REG_BASE] = base;
	}
	return 0;
}

static __always_inline bool may_be_plain(const struct workspace *work)
{
	return work->range.file != CODE_WITHOUT_FILE &&
	       !((work->range.offset + work->range.size) >> 32) &&
	       work->registers.known == CALLERS_REGISTERS && !work->registers.interrupted;
}

/* Steps by the frame's rule, or leaves it for user space. Returns whether the walk goes on. */
__noinline int walk_native_frame(__u32 id)
{
	struct workspace *work = workspace(id);

	if (!work)
		return false;

	struct stack_record *record = &work->record;
	struct code_range *range = &work->range;
	__u64 address = lookup_address(&work->registers);

	if (address - range->start >= range->size && !enter_range(id, address))
		return false;
	if (range->file != CODE_WITHOUT_FILE) {
		if (!recall_rule(id, range->file, address - range->start + range->offset,
				 &work->rule))
			return false;
	} else if (record->runtime == RUNTIME_HOTSPOT && !work->code_cache_size) {
		return false;
	} else {
		work->rule = frame_pointer_rule;
	}
	barrier(); /* so that the verifier need not tell where the rule came from */
	add_frame(work, frame_address(&work->registers, &work->rule));
	record->end = step(&work->registers, &work->rule, &work->window);
	if (record->end != WALK_UNFINISHED)
		return false;
	if (may_be_plain(work))
		walk_plain_frames(id);
	return true;
}

static long walk_frames(__u32 turn, __u32 *id)
{
	struct workspace *work = workspace(*id);

	for (int i = 0; i < FRAMES_PER_TURN; i++) {
		if (!work || !has_room_for_frame(work))
			return 1;

		bool is_java =
			lookup_address(&work->registers) - work->code_cache < work->code_cache_size;

		if (!(is_java ? note_jvm_frame(*id) : walk_native_frame(*id)))
			return 1;
	}
	return 0;
}

/* Starts from the workspace's registers. */
static __always_inline void walk_user_stack(struct workspace *work, __u32 id)
{
	struct stack_record *record = &work->record;
	struct address_space *space = bpf_map_lookup_elem(&spaces, &record->image);

	if (!space)
		return;
	record->version = space->version;
	record->runtime = space->runtime;
	if (work->image != record->image || work->version != record->version) {
		work->image = record->image;
		work->version = record->version;
		for (int i = 0; i < RECENT_RANGES; i++)
			work->ranges[i].size = 0;
	}
	work->range.size = work->window.size = work->code_cache_size = work->block_key = 0;
	if (record->runtime == RUNTIME_HOTSPOT)
		begin_jvm_walk(id);
	bpf_loop(MAX_WALKED_DEPTH / FRAMES_PER_TURN, walk_frames, &id, 0);
	if (work->code_cache_size && record->end == WALK_UNFINISHED)
		note_collections(id, record);
}
