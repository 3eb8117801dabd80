/*
 * Machine code, reduced to what moves the stack, the frame pointer and the return address. Capstone
 * is loaded on first use, since it is large and most code has rules. Used by one thread.
 */
#pragma once

#include "base/text.h"
#include "unwind/machine.h"

enum control {
	GOES_ON,
	PADS,	  /* goes on, and does nothing */
	CALLS,	  /* its target, or 0 through a register */
	BRANCHES, /* to its target, or goes on */
	JUMPS,	  /* to its target, or 0 through a register */
	RETURNS,
	TRAPS, /* or cannot be decoded */
};

enum anchor {
	NOWHERE,
	FROM_SP,
	FROM_FP,
	UNKNOWABLE
};

/* An address, by the values that the registers had before the instruction. */
struct location {
	int32_t offset;
	u8 anchor;
};

enum {
	SAVED_FP,
	SAVED_LINK,
	SAVED_COUNT
};

struct instruction {
	u64 address, target;
	u8 size, control;
	bool is_by_register; /* of a call or jump, unlike one through a slot in a table */
	struct location new_sp, new_fp; /* NOWHERE if unchanged */
	struct {
		struct location stored_at, loaded_from;
		bool is_written;
	} saved[SAVED_COUNT];
};

struct decoder;

/* Without Capstone, every instruction TRAPS. */
struct decoder *decoder_create(const struct machine *machine);
void decoder_destroy(struct decoder *decoder);

/* Takes at least a byte from `code`, which is not empty and lies at `address`. */
struct instruction decoder_take(struct decoder *decoder, struct cursor *code, u64 address);

/* Adds the first instruction of `code`, in assembly. False without Capstone. */
bool decoder_describe(struct decoder *decoder, struct cursor code, u64 address, text_buffer *text);
