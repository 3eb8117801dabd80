/*
 * The stubs that a linker writes for calls through the global offset table, in .plt, .plt.sec,
 * .plt.got and .iplt. They have no symbols, and from some linkers no unwind rules, so they are read
 * from their instructions. Borrows from the binary.
 */
#pragma once

#include "binary/binary.h"

struct plt_stub {
	struct range range;
	u64 slot;	 /* the table entry that it jumps through, or 0 */
	u32 lazy_index;	 /* 1 + the index in .rela.plt that it hands to the header, or 0 */
	bool is_header;	 /* the code that all unbound stubs go on to */
	u8 pushed;	 /* bytes on the stack at its start, beyond what a call leaves */
	u8 push_ends[2]; /* the offsets that follow its pushes, or 0 */

	/* Where it leads, after plt_find_targets. A header has neither. */
	const char *name; /* the imported symbol, or NULL */
	u64 ifunc;	  /* else the address of the file's own IFUNC symbol, or 0 */
};

struct plt {
	ARRAY(struct plt_stub) stubs; /* by address */
};

bool is_plt_section(const char *name);

void plt_init(struct plt *plt, const struct binary *binary);
void plt_deinit(struct plt *plt);

/* Reads all of the file's relocations, which unwinding has no need of. */
void plt_find_targets(struct plt *plt, const struct binary *binary);

const struct plt_stub *plt_find(const struct plt *plt, u64 address);
