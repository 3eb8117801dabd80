/* The text report's call trees. */
#include "report/stacks.h"
#include "report/text.h"

/* In a step: it says how the time was spent, and is shown beside its parent, not under it. */
#define MARK (1u << 31)
#define LONG_NAME 56

struct drawing {
	struct page *page;
	call_tree tree;
	u64 least;
	bool brief; /* one line for a chain, which may leave a little weight behind on its way */
	const char *separator;
	bool more_below[DEEPEST_INDENT];
};

static const struct tree_node *next_branch(const struct drawing *drawing,
					   const struct tree_node *parent,
					   const struct tree_node *after)
{
	const struct tree_node *first = drawing->tree.items + parent->first_child;

	for (const struct tree_node *child = after ? after + 1 : first;
	     child < first + parent->children; child++)
		if (child->total >= drawing->least && !(child->step & MARK))
			return child;
	return NULL;
}

/* The node that shares a line with `node`, on the line that starts at `head`. */
static const struct tree_node *next_in_chain(const struct drawing *drawing,
					     const struct tree_node *head,
					     const struct tree_node *node)
{
	const struct tree_node *child = next_branch(drawing, node, NULL);
	u64 slack = drawing->brief ? head->total / 32 : 0;

	return child && child->total + slack >= head->total && !next_branch(drawing, node, child) ?
		       child :
		       NULL;
}

static const struct tree_node *end_of_chain(const struct drawing *drawing,
					    const struct tree_node *head)
{
	const struct tree_node *last = head;

	for (const struct tree_node *next; (next = next_in_chain(drawing, head, last));)
		last = next;
	return last;
}

static size_t count_lines(const struct drawing *drawing, const struct tree_node *parent)
{
	size_t lines = 0;

	for (const struct tree_node *child = NULL; (child = next_branch(drawing, parent, child));)
		lines += 1 + count_lines(drawing, end_of_chain(drawing, child));
	return lines;
}

static void add_marks(const struct drawing *drawing, const struct tree_node *node,
		      text_buffer *text)
{
	const struct tree_node *children = drawing->tree.items + node->first_child;
	unsigned shown = 0;

	text_add(text, "");
	for (const struct tree_node *child = children; child < children + node->children; child++) {
		if (!(child->step & MARK) || child->total < node->total / 10 || shown++ >= 2)
			continue;
		text_format(text, " [%s", page_text(drawing->page, child->step & ~MARK));
		if (child->total < node->total - node->total / 32)
			text_format(text, " %s",
				    figure_share(child->total, drawing->tree.items->total).text);
		text_add(text, "]");
	}
}

/* The chain's first name, and as many of its last as fit. */
static void draw_brief_chain(struct drawing *drawing, const struct tree_node *head)
{
	struct page *page = drawing->page;
	auto_array ARRAY(text_id) names = { 0 };
	auto_array text_buffer marks = { 0 }, line = { 0 };

	for (const struct tree_node *node = head; node; node = next_in_chain(drawing, head, node))
		array_push(&names, node->step);
	add_marks(drawing, end_of_chain(drawing, head), &marks);

	size_t room = MAX(page_room(page) - MIN(page_room(page), text_width(marks.items)), 20);
	size_t name_room = names.count == 1 ? room : LONG_NAME;

	for (size_t resume = names.count > 32 ? names.count - 31 : 1;;) {
		line.count = 0;
		text_add_fitted(&line, page_text(page, names.items[0]), name_room);
		if (resume > 1)
			text_add(&line, " > …");
		for (size_t i = resume; i < names.count; i++) {
			text_add(&line, " > ");
			text_add_fitted(&line, page_text(page, names.items[i]), name_room);
		}
		if (text_width(line.items) <= room)
			break;
		if (resume + 1 < names.count)
			resume++;
		else
			name_room--;
	}
	page_put(page, PLAIN, line.items);
	page_put(page, DIM, marks.items);
}

void page_tree_indent(struct page *page, const bool *more_below, size_t level, bool at_branch)
{
	for (size_t i = 1; i <= MIN(level, DEEPEST_INDENT - 1); i++) {
		bool more = more_below[i];

		page_put(page, DIM, at_branch && i == level ? (more ? "├" : "└") : more ? "│" : "");
		page_skip_to(page, page->column + 1 + (!more && !(at_branch && i == level)));
	}
	if (level >= DEEPEST_INDENT)
		page_format(page, DIM, "(%zu) ", level);
}

static void draw_whole_chain(struct drawing *drawing, const struct tree_node *head, size_t level)
{
	struct page *page = drawing->page;
	auto_array text_buffer marks = { 0 };

	page_put(page, PLAIN, page_text(page, head->step));
	for (const struct tree_node *node = head; (node = next_in_chain(drawing, head, node));) {
		const char *name = page_text(page, node->step);

		if (text_width(name) + 3 > page_room(page)) {
			page_end_line(page);
			page_skip_to(page, 17);
			page_tree_indent(page, drawing->more_below, level, false);
		}
		page_format(page, PLAIN, "%s%s", drawing->separator, name);
	}
	add_marks(drawing, end_of_chain(drawing, head), &marks);
	page_put(page, DIM, marks.items);
}

static void draw_branches(struct drawing *drawing, const struct tree_node *parent, size_t level)
{
	struct page *page = drawing->page;

	for (const struct tree_node *node = NULL; (node = next_branch(drawing, parent, node));) {
		if (level < DEEPEST_INDENT)
			drawing->more_below[level] = next_branch(drawing, parent, node);
		page_right(page, PLAIN, figure_share(node->total, drawing->tree.items->total).text,
			   6);
		page_right(page, PLAIN, figure_time(node->total).text, 9);
		page_skip_to(page, 17);
		page_tree_indent(page, drawing->more_below, level, true);
		if (drawing->brief)
			draw_brief_chain(drawing, node);
		else
			draw_whole_chain(drawing, node, level);
		page_end_line(page);
		draw_branches(drawing, end_of_chain(drawing, node), level + 1);
	}
}

/* With `lines` of 0, all is drawn that reaches the limit. Frees the set. */
static void draw_tree(struct page *page, struct path_set *set, const struct selection *selection,
		      const char *note, size_t lines)
{
	bool inverted = page->report->options.call_graph == CALL_GRAPH_CALLEE;
	struct drawing drawing = {
		.page = page,
		.least = least_weight(page, selection, lines ? 1 : 0.5),
		.brief = lines,
		.separator = inverted ? " < " : " > ",
	};

	drawing.tree = path_set_tree(set, drawing.least);
	path_set_free(set);
	while (lines && count_lines(&drawing, drawing.tree.items) > lines)
		drawing.least += drawing.least / 16 + 1;

	page_end_line(page);
	page_format(page, BOLD, " TOTAL    %cTIME  CALL TREE%s%s", selection->estimated ? '~' : ' ',
		    selection->remark, note);
	page_end_line(page);
	draw_branches(&drawing, drawing.tree.items, 0);
	array_free(&drawing.tree);
}

bool has_several_programs(const struct report *report, const entry_list *entries)
{
	array_for_each(entry, entries)
		if (report_process_name(report, entry->key.thread) !=
		    report_process_name(report, entries->items->key.thread))
			return true;
	return false;
}

/* Without recursion. Returns whether it also left out a nameless caller of a named function of the
 * same file. */
static bool add_short_frames(const struct sites *sites, number_list *steps)
{
	const struct labeler *labeler = sites->labeler;
	const struct label *callee = NULL;
	bool skipped = false;

	array_reserve(steps, sites->end - sites->start);

	u32 *first = steps->items + steps->count, *at = first;

	for (size_t i = sites->end; i-- > sites->start;) {
		label_id id = sites->stack.items[i];
		struct site site = sites->of_label.items[id];
		const struct label *label = labeler_label(labeler, id);

		if (!site.named && callee && callee->named && callee->dso == label->dso &&
		    label->kind == FRAME_USER) {
			skipped = true;
		} else if (!callee || at[-1] != site.name) {
			*at++ = site.name;
			callee = label;
		}
	}
	steps_reverse(first, at - first);
	steps->count += at - first;
	return skipped;
}

/* Without start-up code or the insides of libraries, and with the kernel as one mark. */
static bool add_short_path(struct page *page, struct sites *sites, const struct entry_key *key,
			   struct path_set *set)
{
	bool waiting = state_is_waiting(key->state);

	sites_look(sites, key->user, key->kernel);

	bool skipped = add_short_frames(sites, &set->steps);

	if (!sites->end)
		array_push(&set->steps, labeler_add_text(page->labeler, "[no frames]"));
	if (waiting)
		array_push(&set->steps,
			   MARK | labeler_add_text(page->labeler, entry_reason_name(key)));
	else if (key->flags & ENTRY_IN_KERNEL)
		array_push(&set->steps, MARK | labeler_add_text(page->labeler, "kernel"));
	return skipped;
}

void show_short_tree(struct page *page, struct sites *sites, const struct selection *selection,
		     size_t lines)
{
	const struct report *report = page->report;
	bool by_program = has_several_programs(report, &selection->entries), skipped = false;
	struct path_set set = { 0 };

	array_for_each(entry, &selection->entries) {
		entries_look_ahead(report->profile, &selection->entries, entry);
		if (by_program)
			array_push(&set.steps, report_process_name(report, entry->key.thread));
		if (report->options.threads)
			array_push(&set.steps, report_thread_name(report, entry->key.thread));
		skipped |= add_short_path(page, sites, &entry->key, &set);
		path_set_end_path(&set, entry->tally.weight);
	}
	draw_tree(page, &set, selection, skipped ? " (skipping nameless callers)" : "",
		  report->options.has_percent_limit ? 0 : lines);
}

void show_whole_tree(struct page *page, const struct selection *selection)
{
	bool inverted = page->report->options.call_graph == CALL_GRAPH_CALLEE;
	struct path_set set = { 0 };

	report_add_stacks(page->report, &selection->entries, !inverted, &set);
	if (inverted)
		array_for_each(path, &set.paths)
			steps_reverse(set.steps.items + path->start, path->depth);
	draw_tree(page, &set, selection, inverted ? " (from the callees)" : "", 0);
}
