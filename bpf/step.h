/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One step of an unwind, for BPF and user space alike. The includer defines read_stack(). */
#pragma once

#include "frame.h"

#define LARGEST_PRESUMED_FRAME (1 << 20)
#define GOROUTINE_STACK_TOP 8

static bool read_stack(void *memory, __u64 address, __u64 *word);

/* Code that belongs to no file is taken to keep frame pointers. */
static const struct rule frame_pointer_rule = {
	.kind = RULE_CFA,
	.flags = RULE_PRESUMED,
	.cfa_register = REG_FP,
	.cfa_offset = 16,
	.return_address = { -8, PLACE_AT_CFA },
	.fp = { -16, PLACE_AT_CFA },
	.base = { 0, PLACE_UNKNOWN },
};

/* A signal trampoline was never called, and is named by its own address. */
static inline __u64 frame_address(const struct registers *registers, const struct rule *rule)
{
	return rule->kind == RULE_SIGNAL ? registers->pc : lookup_address(registers);
}

static inline bool find_cfa(const struct registers *registers, const struct rule *rule,
			    void *memory, __u64 *cfa)
{
	__u64 index = 0, sp = registers->values[REG_SP];

	if (!get_register(registers, rule->cfa_register, cfa))
		return false;
	if (rule->flags & RULE_INDEXED && !get_register(registers, rule->index_register, &index))
		return false;
	*cfa += rule->cfa_offset + 8 * index;
	if (rule->flags & RULE_INDIRECT) {
		if (!read_stack(memory, *cfa, cfa))
			return false;
		*cfa += rule->cfa_addend;
	}
	if (rule->flags & RULE_GOROUTINE) {
		__u64 depth, goroutine;

		if (!read_stack(memory, *cfa, &depth) ||
		    !read_stack(memory, *cfa + 8, &goroutine) ||
		    !read_stack(memory, goroutine + GOROUTINE_STACK_TOP, cfa))
			return false;
		*cfa += rule->cfa_addend - depth;
	}
	if (rule->kind == RULE_PLT && (__s32)(registers->pc & 15) >= rule->cfa_addend)
		*cfa += 8;
	if (rule->flags & RULE_PRESUMED)
		return *cfa - sp - 1 < LARGEST_PRESUMED_FRAME && !(*cfa & 7);
	return true;
}

/* `same` is the register that holds the value if the frame has not moved it. */
static inline bool recover(const struct registers *registers, struct place place, __u64 same,
			   __u64 cfa, void *memory, __u64 *value)
{
	if (place.kind == PLACE_SAME || place.kind == PLACE_IN_REGISTER)
		return get_register(registers,
				    place.kind == PLACE_SAME ? same : (__u64)place.offset, value);
	if (place.kind == PLACE_UNKNOWN ||
	    (place.kind == PLACE_AT_FP && !get_register(registers, REG_FP, &cfa)))
		return false;
	return read_stack(memory, cfa + place.offset, value);
}

static inline enum walk_end leave_signal_frame(struct registers *registers, __u64 context,
					       void *memory)
{
	__u64 slots = context + UCONTEXT_REGISTERS;

	for (__u64 i = 0; i < REG_COUNT; i++)
		if (!read_stack(memory, slots + 8 * UCONTEXT_SLOT(i), &registers->values[i]))
			return WALK_CUT;
	registers->known = ALL_REGISTERS;
	registers->interrupted = true;
	return read_stack(memory, slots + 8 * UCONTEXT_PC_SLOT, &registers->pc) ? WALK_UNFINISHED :
										  WALK_CUT;
}

/* Turns a frame's registers into its caller's, or says how the stack ends here. */
static inline enum walk_end step(struct registers *registers, const struct rule *rule, void *memory)
{
	__u64 cfa, pc, fp = 0, base = 0, result;

	if (rule->kind == RULE_ROOT ||
	    (rule->kind == RULE_CLONE && get_register(registers, REG_RESULT, &result) && !result))
		return WALK_WHOLE;
	if (rule->kind == RULE_NONE || !find_cfa(registers, rule, memory, &cfa))
		return WALK_CUT;
	if (rule->kind == RULE_SIGNAL)
		return leave_signal_frame(registers, cfa, memory);
	/* A frame that has called another takes up room, so this would go round for ever. */
	if (cfa == registers->values[REG_SP] && !registers->interrupted)
		return WALK_CUT;
#ifdef REG_LINK
	if (!recover(registers, rule->return_address, REG_LINK, cfa, memory, &pc))
#else
	if (rule->return_address.kind == PLACE_SAME ||
	    !recover(registers, rule->return_address, 0, cfa, memory, &pc))
#endif
		return WALK_CUT;

	__u32 known = 1U << REG_SP;

	known |= (__u32)recover(registers, rule->fp, REG_FP, cfa, memory, &fp) << REG_FP;
	known |= (__u32)recover(registers, rule->base, REG_BASE, cfa, memory, &base) << REG_BASE;
	registers->values[REG_SP] = cfa;
	registers->values[REG_FP] = fp;
	registers->values[REG_BASE] = base;
	registers->pc = pc & CODE_ADDRESS_MASK;
	registers->known = known;
	registers->interrupted = !!(rule->flags & RULE_INJECTED);
	return WALK_UNFINISHED;
}
