/*
 * What changed between two recordings, by function and by stack. They are matched by name alone,
 * so that the two may be different builds.
 */
#pragma once

#include "diff/names.h"
#include "histogram/paths.h"

struct change {
	u64 time[2]; /* a function's includes what it calls */
	u64 self[2];
	double variance[2];
	double amount; /* the change in time; by share, after scaling OLD's total to NEW's */
	double noise;  /* the standard deviation of that */
	bool significant;
	bool in_kernel;
	u8 state;  /* a stack's */
	u32 depth; /* a function's greatest in any stack */
	u32 name;  /* a function's in the diff's names, or a stack's index in its paths */
	u32 rank;  /* in the order of names */
};

/* Significant increases, then significant decreases, then the rest; the largest of each first. */
typedef ARRAY(struct change) change_list;

struct diff {
	bool by_share;
	const char *files[2]; /* borrowed; set them before writing a page */
	u64 total[2], duration[2];
	change_list functions, stacks;
	struct diff_names names;
	struct path_set paths; /* of names: the process, then frames */
};

/* Without `every_stack` it lists only the significant ones, which is all that the text shows. */
void diff_init(struct diff *diff, struct diff_side sides[2], bool by_share, bool every_stack);
void diff_deinit(struct diff *diff);

/* Of one side's whole time. */
static inline double diff_share(const struct diff *diff, const struct change *change, int side)
{
	return diff->total[side] ? (double)change->time[side] / diff->total[side] : 0;
}

/* As in folded stacks. Returns the spelling's text. */
static inline const char *diff_spell_stack(const struct diff *diff, const struct change *stack,
					   struct spelling *spelling)
{
	spelling_move_to(spelling, &diff->paths, &diff->paths.paths.items[stack->name],
			 &diff->names.texts);
	return spelling->text.items;
}

#define UNEQUAL_WORK "If the two did not do the same work, compare them with --share."

/* Whether the profiles differ so much in length that the user should hear UNEQUAL_WORK. */
bool diff_may_mislead(const struct diff *diff);

/* `limit` is the most rows in each list of the text. A failure to write is left in the stream. */
void diff_write_text(FILE *out, const struct diff *diff, size_t limit);
void diff_write_folded(FILE *out, const struct diff *diff);
void diff_write_json(FILE *out, const struct diff *diff);
void diff_write_html(FILE *out, const struct diff *diff);
