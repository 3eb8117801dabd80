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
	double noise;  /* the standard deviation of that */
	bool significant;
	bool in_kernel;
	u32 depth; /* a function's greatest in any stack */
	u32 path;  /* a stack's, in the diff's paths */
	u8 state;  /* a stack's */
};

/* Significant increases, then significant decreases, then the rest; the largest of each first. */
typedef ARRAY(struct change) change_list;

struct diff {
	bool by_share;
	const char *files[2]; /* borrowed; set them before writing a page */
	u64 total[2], duration[2];
	change_list functions, stacks;
	struct intern names; /* what the changes point to */
	struct intern paths; /* arrays of names, as they are matched: the process, then frames */
};

void diff_init(struct diff *diff, struct diff_side sides[2], bool by_share);
void diff_deinit(struct diff *diff);

#define UNEQUAL_WORK "If the two did not do the same work, compare them with --share."

/* Whether the profiles differ so much in length that the user should hear UNEQUAL_WORK. */
bool diff_may_mislead(const struct diff *diff);

/* `limit` is the most rows in each list of the text. A failure to write is left in the stream. */
void diff_write_text(FILE *out, const struct diff *diff, size_t limit);
void diff_write_folded(FILE *out, const struct diff *diff);
void diff_write_json(FILE *out, const struct diff *diff);
void diff_write_html(FILE *out, const struct diff *diff);
