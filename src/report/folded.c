/* One line for each distinct stack, in the order of their bytes, with microseconds. */
#include "base/clock.h"
#include "base/digits.h"
#include "report/stacks.h"

/* flamegraph.pl would take the end of "worker 1" for the first weight of a differential line. */
static void join_final_number(text_buffer *line)
{
	char *at = line->items + line->count;

	while (at > line->items && strchr("0123456789.", at[-1]))
		at--;
	if (at > line->items && at[-1] == ' ' && *at)
		at[-1] = '_';
}

void write_folded(FILE *out, const struct report *report)
{
	const struct intern *texts = &report->labeler->texts;
	cleanup(path_set_free) struct path_set set = { 0 };
	cleanup(spelling_free) struct spelling line = { 0 };

	report_add_stacks(report, &report->snapshot->entries, true, &set);

	auto_free u32 *order = path_set_order_as_text(&set, texts);

	for (size_t i = 0; i < set.paths.count && !ferror(out);) {
		const struct path *path = path_set_in_order(&set, order, i);
		u64 weight = path->weight + MICROSECOND / 2;

		while (++i < set.paths.count &&
		       paths_equal(&set, path, path_set_in_order(&set, order, i)))
			weight += set.paths.items[order[i]].weight;
		if (weight < MICROSECOND)
			continue;
		spelling_move_to(&line, &set, path, texts);
		join_final_number(&line.text);
		text_add_number(&line.text, " ", weight / MICROSECOND);
		text_add(&line.text, "\n");
		fwrite(line.text.items, 1, line.text.count, out);
	}
}
