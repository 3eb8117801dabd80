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

static inline void selection_add(struct selection *selection, const struct entry *entry)
{
	array_push(&selection->entries, *entry);
	selection->weight += entry->tally.weight;
	selection->estimated |= entry->tally.estimated;
}

/* If so, trees and tables leave them out: they have their say among the threads and places. */
bool idle_would_drown_the_rest(const struct report *report, const struct groups *groups);

static inline bool is_of_idle_thread(const struct report *report, const struct groups *groups,
				     const struct entry *entry)
{
	return groups->list.items[groups_index(groups, report, entry->key.thread)].pace ==
	       PACE_IDLE;
}

bool has_several_programs(const struct report *report, const entry_list *entries);

/* "store (21010), 105 threads", of at least one thread. `target` may be NULL. */
void describe_subject(text_buffer *text, const struct report *report, const struct groups *groups,
		      const char *target);
/* "0.72 cores busy (96% user, 4% kernel)". */
void describe_cpu_use(text_buffer *text, const struct report *report, const struct groups *groups);

/* All but the heading. Nothing here reads the profile's `run`, so the stream may still flow. */
void show_sections(struct page *page, struct sites *sites, const struct groups *groups);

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

/* The parts of lines that these are made of, for the live view too. None ends its line. */

/* Returns the width of the names. */
size_t page_group_headings(struct page *page, const struct group *groups, size_t count);
void page_group_cells(struct page *page, const struct group *group, size_t name_width,
		      u64 all_running);

#define DEEPEST_INDENT 24

/* `more_below` says for each level whether its branch has a later sibling. */
void page_tree_indent(struct page *page, const bool *more_below, size_t level, bool at_branch);

/* The columns SELF and TIME, and perhaps TOTAL. */
void page_row_shares(struct page *page, const struct selection *selection, const struct row *row,
		     bool with_total);

/* FUNCTION, IN and MAIN CALLER, which share the rest of the line. */
struct function_columns {
	size_t name, dso; /* 0 for no such column */
	bool has_caller;
};

struct function_columns page_function_headings(struct page *page, const row_list *rows);
void page_function_cells(struct page *page, struct function_columns columns, const struct row *row);

/* The least weight that is shown: --percent-limit's, or else that many percent. */
static inline u64 least_weight(const struct page *page, const struct selection *selection,
			       double percent)
{
	const struct report_options *options = &page->report->options;

	return selection->weight * (options->has_percent_limit ? options->percent_limit : percent) /
	       100;
}
