/*
 * One block's rules while they are gathered. Each source paints ranges of addresses, in any order,
 * over what was there. Used by one thread.
 */
#pragma once

#include "binary/binary.h"
#include "unwind/rule_source.h"

typedef ARRAY(struct rule_row) row_array;

/* A zeroed one has RULE_NONE throughout. */
struct canvas {
	struct range view; /* the addresses that are painted now; the rest is ignored */
	u32 view_offset;   /* where in the block they start */
	ARRAY(struct rule) rules;
	u32 bytes[RULE_BLOCK_SIZE]; /* 1 + an index in `rules`, or 0 */
};

void canvas_deinit(struct canvas *canvas);

void canvas_paint(struct canvas *canvas, struct range range, struct rule rule);

/* Whether an address is in view, and has RULE_NONE so far. */
bool canvas_is_blank(const struct canvas *canvas, u64 address);

/* Replaces `rows` by the block's, with equal neighbours merged, and clears the canvas. */
void canvas_take_rows(struct canvas *canvas, row_array *rows);
