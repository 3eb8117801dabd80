/*
 * The ranges of code that a binary has call-frame information for. Each is a function or a part of
 * one, so they also tell where functions start in a stripped file. Borrows from the binary.
 */
#pragma once

#include "binary/binary.h"

enum frame_section {
	EH_FRAME,
	DEBUG_FRAME
};

struct frame_index {
	const struct binary *binary;
	enum frame_section kind;
	struct cursor entries; /* the section */
	u64 entries_address;
	struct cursor table; /* the linker's sorted table, used in place if there is one */
	u64 table_base;
	ARRAY(struct range) ranges; /* else ours */
};

/* A binary without the section has an empty index. */
void frame_index_init(struct frame_index *index, const struct binary *binary,
		      enum frame_section kind);
void frame_index_deinit(struct frame_index *index);

/*
 * Whether a range has the address. `out` is that range, or else the gap between ranges that has
 * it, which may start at 0 or end at UINT64_MAX.
 */
bool frame_index_find(const struct frame_index *index, u64 address, struct range *out);
