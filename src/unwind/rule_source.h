/*
 * Reads unwind rules from binaries, a block at a time, in an unprivileged worker. A file that
 * kills or stalls the worker loses its own rules and no others. Used by one thread.
 */
#pragma once

#include "base/worker.h"
#include "bpf/rule.h"

/* The rule holds from this offset in the block up to the next row's. */
struct rule_row {
	u32 start;
	struct rule rule;
};

struct rule_source;

struct rule_source *rule_source_create(struct nursery *nursery);
void rule_source_destroy(struct rule_source *source);

/*
 * The rows for file offsets from block * RULE_BLOCK_SIZE on, borrowed until the next call. There
 * is at least one; they start at 0 and ascend, and a file that cannot be read has RULE_NONE.
 * `file` is a number that stands for one file's contents, and `fd`, which is borrowed, is open on
 * it.
 */
size_t rule_source_read(struct rule_source *source, u32 file, int fd, u32 block,
			const struct rule_row **rows);

/* Lets the worker close the file. It may be read again later. */
void rule_source_close(struct rule_source *source, u32 file);

/* Whether `size` bytes from a worker are such rows, with only known kinds and registers. */
bool rule_rows_are_valid(const struct rule_row *rows, size_t size);
