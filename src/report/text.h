/* The sections of the text report. Each starts with an empty line, unless it has nothing to say. */
#pragma once

#include "report/groups.h"
#include "report/page.h"

/* Some of the entries, and what a heading calls them: "", or " on the CPU". */
struct selection {
	entry_list entries;
	u64 weight;
	bool estimated;
	const char *remark;
};

/* Cycles of threads that each wait for a lock that the next one holds. */
void show_deadlocks(struct page *page, struct sites *sites);

/* A left cell, with the role if there is room for it. */
void page_group_name(struct page *page, enum style style, const struct group *group, size_t width);

/* How each group's time divides. */
void show_threads(struct page *page, const struct groups *groups);

/* Where each group waits and runs, in the program's own code. */
void show_places(struct page *page, struct sites *sites, const struct groups *groups);

/* A call tree in about that many lines, or the whole one that --call-graph asks for. */
void show_short_tree(struct page *page, struct sites *sites, const struct selection *selection,
		     size_t lines);
void show_whole_tree(struct page *page, const struct selection *selection);

/* The functions with the most self time, or the whole table that --sort asks for. */
void show_functions(struct page *page, const struct selection *selection);
void show_sorted_table(struct page *page, const struct selection *selection);

/* The least weight that is shown: --percent-limit's, or else that many percent. */
static inline u64 least_weight(const struct page *page, const struct selection *selection,
			       double percent)
{
	const struct report_options *options = &page->report->options;

	return selection->weight * (options->has_percent_limit ? options->percent_limit : percent) /
	       100;
}
