/*
 * What changed between two recordings, by function and by stack. They are matched by name alone,
 * so that the two may be different builds.
 */
#pragma once

#include "diff/side.h"

enum {
	OLD,
	NEW
};

struct change {
	const char *name; /* of a function, or a folded stack */
	u64 time[2];	  /* a function's includes what it calls */
	u64 self[2];
	double variance[2];
	double amount; /* the change in time; by share, after scaling OLD's total to NEW's */
	bool significant;
	bool in_kernel;
	u32 depth; /* a function's greatest in any stack */
};

/* Significant increases, then significant decreases, then the rest; the largest of each first. */
typedef ARRAY(struct change) change_list;

struct diff {
	bool by_share;
	u64 total[2], duration[2];
	change_list functions, stacks;
	struct intern names; /* what the changes point to */
};

void diff_init(struct diff *diff, struct diff_side sides[2], bool by_share);
void diff_deinit(struct diff *diff);

/* `limit` is the most rows in each list of the text. A failure to write is left in the stream. */
void diff_write_text(FILE *out, const struct diff *diff, size_t limit);
void diff_write_folded(FILE *out, const struct diff *diff);
void diff_write_json(FILE *out, const struct diff *diff);
