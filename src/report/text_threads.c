/* The text report's table of threads. */
#include "report/text.h"

#define SHOWN_GROUPS 7
#define WIDEST_NAME 30

static size_t full_width(const struct page *page, const struct group *group)
{
	size_t role = group->role ? strlen(" in ") + text_width(page_text(page, group->role)) : 0;

	return text_width(page_text(page, group->name)) + role;
}

void page_group_name(struct page *page, enum style style, const struct group *group, size_t width)
{
	auto_array text_buffer name = { 0 };

	text_add(&name, page_text(page, group->name));
	if (group->role && full_width(page, group) <= width)
		text_format(&name, " in %s", page_text(page, group->role));
	page_left(page, style, name.items, width);
}

static void show_blocked_reasons(struct page *page, const struct group *group, u64 blocked)
{
	u64 left[REASON_COUNT], sampled = 0;
	const char *separator = "";

	/* Samples divide the exact time among the reasons, unless a filter has taken some away. */
	for (unsigned reason = 0; reason < REASON_COUNT; reason++)
		sampled += group->sum.blocked_by[reason];
	for (unsigned reason = 0; reason < REASON_COUNT; reason++)
		left[reason] = (double)group->sum.blocked_by[reason] * blocked /
			       (MAX(sampled, page->report->filtered ? blocked : 0) ?: 1);
	if (group->sum.exact[STATE_LOST]) {
		page_format(page, ALERT, "lost %s",
			    figure_share(group->sum.exact[STATE_LOST], group->wall).text);
		separator = ", ";
	}
	for (;; separator = ", ") {
		unsigned most = 0;

		for (unsigned reason = 0; reason < REASON_COUNT; reason++)
			if (left[reason] > left[most])
				most = reason;

		bool stopped = most == REASON_OTHER &&
			       group->sum.exact[STATE_STOPPED] > left[most] / 10 * 9;
		auto_free char *text =
			xasprintf("%s%s %s", separator, stopped ? "stopped" : reason_name(most),
				  figure_share(left[most], group->wall).text);

		if (left[most] <= group->wall / 200 || strlen(text) > page_room(page))
			return;
		page_put(page, STYLE_BLOCKED, text);
		left[most] = 0;
	}
}

static void show_states(struct page *page, const struct group *group)
{
	const u64 *time = group->sum.exact;
	u64 blocked = time[STATE_SLEEPING] + time[STATE_UNINTERRUPTIBLE] + time[STATE_STOPPED];

	page_right(page, PLAIN, figure_time(group->wall).text, 9);
	page_right(page, STYLE_RUNNING, figure_share(time[STATE_RUNNING], group->wall).text, 8);
	page_right(page, STYLE_RUNNABLE, figure_share(time[STATE_RUNNABLE], group->wall).text, 9);
	page_right(page, STYLE_BLOCKED, figure_share(blocked, group->wall).text, 8);
	page_right(page, PLAIN, figure_count(group->sum.switches).text, 9);
	page_skip_to(page, page->column + 2);
	show_blocked_reasons(page, group, blocked);
}

void page_group_cells(struct page *page, const struct group *group, size_t name_width,
		      u64 all_running)
{
	const struct report *report = page->report;
	u64 running = snapshot_time(report->snapshot, &group->sum, STATE_RUNNING);

	page_group_name(page, PLAIN, group, name_width);
	page_format(page, PLAIN, " %6.2f", (double)running / (report->duration ?: 1));
	if (report->off_cpu) {
		show_states(page, group);
	} else {
		page_right(page, PLAIN,
			   figure_estimate(figure_time(running), !report->snapshot->exact).text,
			   10);
		page_right(page, PLAIN, figure_share(running, all_running).text, 7);
	}
}

size_t page_group_headings(struct page *page, const struct group *groups, size_t count)
{
	bool off_cpu = page->report->off_cpu;
	size_t widest = off_cpu ? MIN(WIDEST_NAME, MAX(page->width, 80) - 63) :
				  MIN(2 * WIDEST_NAME, MAX(page->width, 40) - 24);
	size_t width = strlen("THREADS");

	for (const struct group *group = groups; group < groups + count; group++)
		width = MAX(width, full_width(page, group) <= widest ?
					   full_width(page, group) :
					   text_width(page_text(page, group->name)));
	width = MIN(width, widest);
	page_left(page, BOLD, "THREADS", width);
	page_put(page, BOLD,
		 off_cpu ? "  CORES     WALL RUNNING RUNNABLE BLOCKED SWITCHES  BLOCKED ON" :
			   "  CORES       CPU  SHARE");
	return width;
}

void show_threads(struct page *page, const struct groups *groups)
{
	const struct report *report = page->report;
	size_t limit = report->off_cpu ? SHOWN_GROUPS : SHOWN_GROUPS - 2;
	auto_array ARRAY(struct group) shown = { 0 };
	struct group rest = { 0 };
	u64 all_running = 0;

	array_for_each(group, &groups->list) {
		all_running += snapshot_time(report->snapshot, &group->sum, STATE_RUNNING);
		if (shown.count < limit || group->pace == PACE_IDLE || report->options.threads ||
		    groups->list.count == limit + 1) {
			array_push(&shown, *group);
			continue;
		}
		rest.threads += group->threads;
		rest.wall += group->wall;
		thread_times_add(&rest.sum, &group->sum);
	}
	if (rest.threads) {
		auto_free char *name =
			xasprintf("%u other thread%s", rest.threads, plural(rest.threads));

		rest.name = labeler_add_text(page->labeler, name);
		array_push(&shown, rest);
	}
	page_end_line(page);

	size_t name_width = page_group_headings(page, shown.items, shown.count);

	page_end_line(page);
	array_for_each(group, &shown) {
		page_group_cells(page, group, name_width, all_running);
		page_end_line(page);
	}
}
