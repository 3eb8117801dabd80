/* The differences that matter, as tables to read. */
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

static void write_row(FILE *out, const struct diff *diff, const struct change *change, bool self)
{
	cleanup(spelling_free) struct spelling spelling = { 0 };

	write_cell(out, signed_time(change->time).text);
	write_cell(out, relative(change->time).text);
	for (int side = OLD; side <= NEW; side++)
		write_cell(out, change->time[side] ? figure_time(change->time[side]).text : "-");
	fprintf(out, "%+7.1f pt",
		100 * (diff_share(diff, change, NEW) - diff_share(diff, change, OLD)));
	if (self)
		write_cell(out, signed_time(change->self).text);
	fprintf(out, "  %s\n",
		self ? diff_name(&diff->names, change->name) :
		       diff_spell_stack(diff, change, &spelling));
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
