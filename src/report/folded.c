/* One line for each distinct stack, in the order of their bytes, with microseconds. */
#include <inttypes.h>

#include "base/clock.h"
#include "report/stacks.h"

/*
 * A token is a frame's text and what follows it: twice the text's id, plus one if that is a
 * semicolon. Lines compare as their tokens do, so tokens are sorted once and lines as numbers.
 */
typedef u32 token;

static int compare_tokens(const void *left, const void *right, void *labeler)
{
	token a = *(const token *)left, b = *(const token *)right;
	struct intern_value x = intern_get(&((struct labeler *)labeler)->texts, a / 2);
	struct intern_value y = intern_get(&((struct labeler *)labeler)->texts, b / 2);
	size_t shared = MIN(x.size, y.size);
	int after_x = x.size > shared ? ((const u8 *)x.bytes)[shared] : a % 2 * ';';
	int after_y = y.size > shared ? ((const u8 *)y.bytes)[shared] : b % 2 * ';';

	return memcmp(x.bytes, y.bytes, shared) ?: after_x - after_y;
}

/* Turns each step from a text into its token's rank, and returns the tokens by rank. */
static token *rank_steps(struct labeler *labeler, struct path_set *set)
{
	size_t limit = 2 * (size_t)labeler->texts.count, used = 0;
	auto_free u32 *ranks = xcalloc(limit, sizeof(*ranks));
	token *tokens = xcalloc(limit, sizeof(*tokens));

	array_for_each(path, &set->paths) {
		u32 *steps = set->steps.items + path->start;

		for (size_t i = 0; i < path->depth; i++) {
			steps[i] = 2 * steps[i] + (i + 1 < path->depth);
			if (!ranks[steps[i]])
				tokens[used++] = steps[i];
			ranks[steps[i]] = 1;
		}
	}
	qsort_r(tokens, used, sizeof(*tokens), compare_tokens, labeler);
	for (size_t rank = 0; rank < used; rank++)
		ranks[tokens[rank]] = rank;
	array_for_each(step, &set->steps)
		*step = ranks[*step];
	return tokens;
}

/* flamegraph.pl would take the end of "worker 1" for the first weight of a differential line. */
static void join_final_number(text_buffer *line)
{
	char *at = line->items + line->count;

	while (at > line->items && strchr("0123456789.", at[-1]))
		at--;
	if (at > line->items && at[-1] == ' ' && *at)
		at[-1] = '_';
}

/* Neighbours in the order share most of their frames, so only the rest of a line is rebuilt. */
struct line {
	text_buffer text;
	const u32 *steps;
	ARRAY(size_t) ends; /* of each step's text */
};

static void move_to(struct line *line, const u32 *steps, size_t depth, const token *tokens,
		    const struct labeler *labeler)
{
	size_t kept = 0;

	while (kept + 1 < MIN(depth, line->ends.count) && steps[kept] == line->steps[kept])
		kept++;
	line->steps = steps;
	line->ends.count = kept;
	line->text.count = kept ? line->ends.items[kept - 1] : 0;
	do {
		struct intern_value text = intern_get(&labeler->texts, tokens[steps[kept]] / 2);

		text_add_bytes(&line->text, text.bytes, text.size);
		if (kept + 1 < depth)
			text_add_bytes(&line->text, ";", 1);
		array_push(&line->ends, line->text.count);
	} while (++kept < depth);
	join_final_number(&line->text);
}

void write_folded(FILE *out, const struct report *report)
{
	cleanup(path_set_free) struct path_set set = { 0 };
	struct line line = { 0 };

	report_add_stacks(report, &report->snapshot->entries, true, &set);

	auto_free token *tokens = rank_steps(report->labeler, &set);

	path_set_sort(&set);
	array_for_each(path, &set.paths) {
		u64 microseconds = (path->weight + MICROSECOND / 2) / MICROSECOND;

		if (!microseconds || ferror(out))
			continue;
		move_to(&line, set.steps.items + path->start, path->depth, tokens, report->labeler);
		fwrite(line.text.items, 1, line.text.count, out);
		fprintf(out, " %" PRIu64 "\n", microseconds);
	}
	array_free(&line.text);
	array_free(&line.ends);
}
