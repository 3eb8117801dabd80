/*
 * The table of functions (pclntab) that a Go program keeps for its own tracebacks, and so has even
 * when stripped. Go 1.18 and later. Borrows from the binary.
 */
#pragma once

#include "binary/binary.h"

struct go_table {
	struct range text; /* all Go code */
	u32 function_count;
	u8 instruction_unit;
	bool since_1_20;
	struct cursor names, unit_files, file_names, runs, functions, function_data;
};

enum {
	GO_TOP_FRAME = 1 << 0, /* Go's tracebacks end here */
	GO_WRITES_SP = 1 << 1, /* it switches stacks, so its sp deltas may not hold */
};

struct go_function {
	struct range range; /* with the padding that follows it */
	const char *name;
	u8 flags;
	u32 sp_deltas, files, lines, inline_indexes; /* for go_runs_of */
	u32 unit, inline_tree;
};

/* False, and an empty table, if the binary has none. There is nothing to free. */
bool go_table_init(struct go_table *table, const struct binary *binary);

bool go_table_find(const struct go_table *table, u64 address, struct go_function *out);

/* A value that varies over a function's code, as runs of addresses in order. */
struct go_runs {
	struct range range;
	int32_t value;
	struct cursor left;
	u8 instruction_unit;
};

struct go_runs go_runs_of(const struct go_table *table, const struct go_function *function,
			  u32 which);

/* Moves to the first run, and then on. */
bool go_runs_next(struct go_runs *runs);

struct go_location {
	const char *function;
	const char *file; /* "" if unknown */
	u32 line;	  /* 0 if unknown */
};

/*
 * Stores the inlined calls at an address, innermost first, and last the function itself. Returns
 * how many: from 1 to `capacity`.
 */
size_t go_table_locate(const struct go_table *table, const struct go_function *function,
		       u64 address, struct go_location *out, size_t capacity);
