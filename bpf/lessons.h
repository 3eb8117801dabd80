/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What user space teaches BPF: where code is mapped, and how to unwind it. */
#pragma once

#include <stdbool.h>

#include "rule.h"

/* Keeps the compiler from turning arithmetic back into branches, which the verifier multiplies. */
#define opaque(value) asm volatile("" : "+r"(value))

#define CODE_WITHOUT_FILE 0

struct code_range {
	__u64 start;
	__u64 offset;
	__u32 size;
	__u32 file; /* or CODE_WITHOUT_FILE */
};

#define MAX_CODE_RANGES 160 /* the kernel's allocator for map values stops at 4 KiB */
#define MAX_ADDRESS_SPACES 32768

/* In order of precedence. */
enum runtime_kind {
	RUNTIME_NONE,
	RUNTIME_PYTHON,
	RUNTIME_HOTSPOT,
	RUNTIME_PERF_MAP,
	RUNTIME_COUNT,
};

/* Keyed by image: see struct thread_record. */
struct address_space {
	__u64 version; /* never used twice */
	__u32 count;
	__u32 runtime;				   /* enum runtime_kind */
	struct code_range ranges[MAX_CODE_RANGES]; /* ascending */
};

#define MAX_RULES (1 << 15)
#define MAX_ROWS (1 << 20)
#define MAX_BLOCKS (1 << 14)
#define BLOCK_PARTS 32
#define BLOCK_PART_SIZE (RULE_BLOCK_SIZE / BLOCK_PARTS)

struct packed_row {
	__u16 start;
	__u16 rule;
};

/* Mapped into both sides. Rows form a circle in which the oldest are overwritten. */
struct rule_store {
	__u64 rows_written; /* raised before the rows are */
	struct rule rules[MAX_RULES];
	struct packed_row rows[MAX_ROWS];
};

/* A block's rows, by their position in all that was ever written. Keyed by block_key(). */
struct block {
	__u64 first;
	/* The row in force where each part of it starts, and at its end: a search misses the cache
	 * less. */
	__u16 part_rows[BLOCK_PARTS + 1];
};

static inline __u64 block_key(__u32 file, __u64 offset)
{
	return (__u64)file << 32 | (__u32)(offset >> RULE_BLOCK_BITS);
}

/* `amount` if a <= b, else 0, without a branch. Both must be under 2^63. */
static inline __u64 if_at_most(__u64 a, __u64 b, __u64 amount)
{
	__s64 difference = a - b - 1;

	opaque(difference);
	difference >>= 63;
	opaque(difference);
	return amount & difference;
}

/* False if the block's rows have been overwritten. */
static inline bool find_rule(const struct rule_store *store, const struct block *block,
			     __u64 offset, struct rule *rule)
{
	const __u16 *part = &block->part_rows[offset / BLOCK_PART_SIZE % BLOCK_PARTS];
	__u64 row = block->first + part[0], left = part[1] - part[0] + 1;

	for (int i = 0; i < RULE_BLOCK_BITS && left > 1; i++) {
		__u64 half = left / 2;

		row += if_at_most(store->rows[(row + half) % MAX_ROWS].start,
				  offset % RULE_BLOCK_SIZE, half);
		left -= half;
	}
	*rule = store->rules[store->rows[row % MAX_ROWS].rule % MAX_RULES];
	asm volatile("" ::: "memory");
	return *(const volatile __u64 *)&store->rows_written - block->first <= MAX_ROWS;
}
