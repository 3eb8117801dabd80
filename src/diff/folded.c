/* Each stack with its old and new microseconds, in the order of their bytes. */
#include <math.h>

#include "base/clock.h"
#include "base/digits.h"
#include "diff/diff.h"

static u64 microseconds(u64 time)
{
	return (time + MICROSECOND / 2) / MICROSECOND;
}

void diff_write_folded(FILE *out, const struct diff *diff)
{
	auto_free u32 *order = xcalloc(diff->stacks.count, sizeof(*order));
	auto_free u64(*times)[2] = xcalloc(diff->stacks.count, sizeof(*times));
	cleanup(spelling_free) struct spelling line = { 0 };

	array_for_each(stack, &diff->stacks) {
		order[stack->rank] = stack->name;
		times[stack->rank][OLD] = microseconds(llround(stack->time[NEW] - stack->amount));
		times[stack->rank][NEW] = microseconds(stack->time[NEW]);
	}
	for (size_t i = 0; i < diff->stacks.count && !ferror(out); i++) {
		if (!times[i][OLD] && !times[i][NEW])
			continue;
		spelling_move_to(&line, &diff->paths, path_set_in_order(&diff->paths, order, i),
				 &diff->names.texts);
		text_add_number(&line.text, " ", times[i][OLD]);
		text_add_number(&line.text, " ", times[i][NEW]);
		text_add(&line.text, "\n");
		fwrite(line.text.items, 1, line.text.count, out);
	}
}
