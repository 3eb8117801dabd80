/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * How to get from a frame to its caller's, whatever the file said it in. Shared by BPF and user
 * space. Registers have their DWARF numbers; see arch.h.
 */
#pragma once

#include "arch.h"

/* Rules are learned for a whole block of a file's offsets at a time. */
#define RULE_BLOCK_BITS 16
#define RULE_BLOCK_SIZE (1 << RULE_BLOCK_BITS)

enum rule_kind {
	RULE_NONE, /* nothing sure is known: the stack is cut here */
	RULE_ROOT, /* the start of a program or thread: the stack is whole */
	RULE_CFA,
	RULE_PLT,    /* RULE_CFA, plus 8 where (pc & 15) >= cfa_addend */
	RULE_SIGNAL, /* all registers are in the ucontext at cfa_register + cfa_offset */
	RULE_CLONE,  /* just after the clone system call: RULE_ROOT in the child, else RULE_CFA */
};

/* Where the caller's value of a register is. */
enum place_kind {
	PLACE_SAME,
	PLACE_UNKNOWN,
	PLACE_AT_CFA,	   /* in memory, at the CFA + offset */
	PLACE_AT_FP,	   /* in memory, at this frame's frame pointer + offset */
	PLACE_IN_REGISTER, /* whose number is the offset */
};

struct place {
	__s16 offset;
	__u16 kind;
};

enum {
	RULE_INDEXED = 1 << 0,	/* add 8 * index_register to the CFA, and then */
	RULE_INDIRECT = 1 << 1, /* replace it by the word that it points to, plus cfa_addend */
	RULE_PRESUMED = 1 << 2, /* no file vouches for it: the CFA must lie a little up the stack */
	/*
	 * C called from Go: it points to a depth and a goroutine. Replace it by the top of that
	 * goroutine's stack, which may have moved since, less the depth, plus cfa_addend.
	 */
	RULE_GOROUTINE = 1 << 3,
	RULE_INJECTED = 1 << 4, /* the caller was interrupted, and made no call */
};

/*
 * The CFA, which is the caller's stack pointer, starts as cfa_register + cfa_offset. Any register
 * serves in the innermost frame and in one that a signal interrupted; in others only REG_SP,
 * REG_FP and REG_BASE are known. Rules are compared as bytes: unused members are 0.
 */
struct rule {
	__u8 kind;
	__u8 flags;
	__u8 cfa_register;
	__u8 index_register;
	__s32 cfa_offset;
	__s32 cfa_addend;
	struct place return_address, fp, base;
};
