#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#include "base/clock.h"
#include "diff/diff.h"
#include "report/figures.h"

#define NOISE_ROWS 5

/* Right-aligned by characters, since "µs" has more bytes than columns. */
static void write_cell(FILE *out, const char *text)
{
	fprintf(out, "%*s", 10 + !!strstr(text, "µ"), text);
}

static struct figure signed_time(const u64 times[2])
{
	bool down = times[NEW] < times[OLD];
	struct figure figure = { "-" };

	if (times[NEW] != times[OLD])
		snprintf(figure.text, sizeof(figure.text), "%c%.20s", down ? '-' : '+',
			 figure_time(times[!down] - times[down]).text);
	return figure;
}

static struct figure relative(const u64 times[2])
{
	struct figure figure = { "new" };

	if (times[OLD] || !times[NEW])
		snprintf(figure.text, sizeof(figure.text), "%+.1f%%",
			 100 * ((double)times[NEW] - times[OLD]) / MAX(times[OLD], 1));
	if (times[OLD] && !times[NEW])
		strcpy(figure.text, "gone");
	return figure;
}

static double share(const struct diff *diff, const struct change *change, int side)
{
	return diff->total[side] ? (double)change->time[side] / diff->total[side] : 0;
}

static void write_row(FILE *out, const struct diff *diff, const struct change *change, bool self)
{
	write_cell(out, signed_time(change->time).text);
	write_cell(out, relative(change->time).text);
	for (int side = OLD; side <= NEW; side++)
		write_cell(out, change->time[side] ? figure_time(change->time[side]).text : "-");
	fprintf(out, "%+7.1f pt", 100 * (share(diff, change, NEW) - share(diff, change, OLD)));
	if (self)
		write_cell(out, signed_time(change->self).text);
	fprintf(out, "  %s\n", change->name);
}

/* The kernel's frames above a wait would fill the table with one change. */
static bool repeats(const struct change *change, const struct change *before)
{
	return before && change->in_kernel &&
	       !memcmp(change->time, before->time, sizeof(change->time));
}

static void write_table(FILE *out, const struct diff *diff, const change_list *changes,
			const char *title, bool significant, size_t limit)
{
	bool self = changes == &diff->functions;
	const struct change *before = NULL;
	size_t rows = 0;

	array_for_each(change, changes) {
		if (change->significant != significant || !change->amount ||
		    repeats(change, before))
			continue;
		before = change;
		if (!rows)
			fprintf(out, "\n%s\n%10s%10s%10s%10s%10s%s  %s\n", title, "change", "by",
				"old", "new", "share", self ? "  own time" : "",
				self ? "function" : "stack");
		if (rows++ < limit)
			write_row(out, diff, change, self);
	}
	if (significant && rows > limit)
		fprintf(out, "  and %zu more; see --limit\n", rows - limit);
}

static bool any_significant(const change_list *changes)
{
	return changes->count && changes->items[0].significant;
}

void diff_write_text(FILE *out, const struct diff *diff, size_t limit)
{
	const u64 *duration = diff->duration;

	fprintf(out, "Thread time: %s before, %s after (%s), in profiles of %s and %s\n",
		figure_time(diff->total[OLD]).text, figure_time(diff->total[NEW]).text,
		relative(diff->total).text, figure_time(duration[OLD]).text,
		figure_time(duration[NEW]).text);
	if (diff_may_mislead(diff))
		fputs(UNEQUAL_WORK "\n", out);
	if (!any_significant(&diff->functions) && !any_significant(&diff->stacks))
		fputs("\nNo significant change.\n", out);
	write_table(out, diff, &diff->functions, "Functions that changed, with what they call",
		    true, limit);
	write_table(out, diff, &diff->stacks, "Stacks that changed", true, limit);
	if (!any_significant(&diff->functions))
		write_table(out, diff, &diff->functions,
			    "The largest differences, all within noise", false,
			    MIN(limit, NOISE_ROWS));
}

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct change *)left)->name, ((const struct change *)right)->name);
}

static u64 microseconds(u64 time)
{
	return (time + MICROSECOND / 2) / MICROSECOND;
}

void diff_write_folded(FILE *out, const struct diff *diff)
{
	auto_array change_list sorted = { 0 };

	array_append(&sorted, diff->stacks.items, diff->stacks.count);
	array_sort(&sorted, by_name);
	array_for_each(stack, &sorted) {
		u64 old = microseconds(llround(stack->time[NEW] - stack->amount));
		u64 new = microseconds(stack->time[NEW]);

		if (old || new)
			fprintf(out, "%s %" PRIu64 " %" PRIu64 "\n", stack->name, old, new);
	}
}

static json_t *changes_as_json(const struct diff *diff, const change_list *changes, const char *key)
{
	json_t *list = json_array();

	array_for_each(change, changes) {
		json_t *item = json_pack(
			"{ss sI sI sf sf sb}", key, change->name, "old_ns",
			(json_int_t)change->time[OLD], "new_ns", (json_int_t)change->time[NEW],
			"old_share", share(diff, change, OLD), "new_share",
			share(diff, change, NEW), "significant", change->significant);

		if (changes == &diff->functions) {
			json_object_set_new(item, "old_self_ns", json_integer(change->self[OLD]));
			json_object_set_new(item, "new_self_ns", json_integer(change->self[NEW]));
		}
		json_array_append_new(list, item);
	}
	return list;
}

void diff_write_json(FILE *out, const struct diff *diff)
{
	json_t *all = json_pack("{sI sI so so}", "old_ns", (json_int_t)diff->total[OLD], "new_ns",
				(json_int_t)diff->total[NEW], "functions",
				changes_as_json(diff, &diff->functions, "symbol"), "stacks",
				changes_as_json(diff, &diff->stacks, "stack"));

	json_dumpf(all, out, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
	fputc('\n', out);
	json_decref(all);
}
