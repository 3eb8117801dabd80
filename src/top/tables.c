/* The panes that are tables: functions and threads. */
#include "top/scene.h"

/* From this width on, there is room for the waits beside running time. */
#define WIDE 130
#define STATE_WIDTH 10

enum {
	BY_SELF,
	BY_TOTAL,
	BY_LONGEST_WAIT,
	BY_FUNCTION,
};

static int compare_names(const struct scene *scene, text_id a, text_id b)
{
	return strverscmp(labeler_text(scene->report.labeler, a),
			  labeler_text(scene->report.labeler, b));
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct scene *scene = context;
	const struct row *a = left, *b = right;
	unsigned order = scene->choices->spot.order;
	int first = order == BY_TOTAL ?
			    COMPARE(b->total, a->total) :
		    order == BY_LONGEST_WAIT ?
			    COMPARE(b->self.longest, a->self.longest) :
			    compare_names(scene, a->cells[SORT_SYMBOL], b->cells[SORT_SYMBOL]);

	return first ?: COMPARE(b->self.weight, a->self.weight);
}

static void build_functions(struct scene *scene)
{
	row_list *rows = &scene->rows;

	*rows = rows_collapse_with(scene->report.labeler, &scene->selection.entries,
				   &(struct sort_keys){ { SORT_SYMBOL, SORT_DSO }, 2 },
				   &scene->reader);
	if (scene->choices->spot.order != BY_SELF)
		qsort_r(rows->items, rows->count, sizeof(struct row), compare_rows, scene);

	size_t kept = 0;

	array_for_each(row, rows) {
		struct function function = { row->cells[SORT_SYMBOL], row->cells[SORT_DSO] };

		if (scene_is_searching(scene) && !scene_matches(scene, function.name) &&
		    !scene_matches(scene, function.dso))
			continue;
		scene_add_item(scene,
			       (struct item){ mix_key(function.name, (u64)function.dso << 32), kept,
					      kept, function });
		scene->matched += row->self.weight;
		rows->items[kept++] = *row;
	}
	rows->count = kept;
}

static bool shows_waits(const struct scene *scene)
{
	return scene->report.off_cpu && (scene->width >= (scene->report.on_cpu ? WIDE : 100) ||
					 scene->choices->spot.order == BY_LONGEST_WAIT);
}

static bool shows_state(const struct scene *scene)
{
	return scene->report.off_cpu && scene->width >= 60;
}

static void head_functions(struct scene *scene, struct page *page)
{
	page_put(page, BOLD, "  SELF     TIME  TOTAL");
	if (shows_waits(scene))
		page_wait_headings(page);
	if (shows_state(scene))
		page_format(page, BOLD, "  %-*s", STATE_WIDTH, "MOSTLY");
	scene->columns = page_function_headings(page, &scene->rows);
}

static void show_main_state(struct page *page, const struct row *row)
{
	enum wait_reason most = REASON_NONE;

	for (unsigned reason = 0; reason < REASON_COUNT; reason++)
		if (row->time_by_reason[reason] > row->time_by_reason[most])
			most = reason;

	bool runnable = most == REASON_NONE || most == REASON_PREEMPTED || most == REASON_CPU_QUOTA;

	page_skip_to(page, page->column + 2);
	if (row->running_self >= row->time_by_reason[most])
		page_left(page, STYLE_RUNNING, row->running_self ? "running" : "", STATE_WIDTH);
	else
		page_left(page, runnable ? STYLE_RUNNABLE : STYLE_BLOCKED,
			  most ? reason_name(most) : "runnable", STATE_WIDTH);
}

static void show_function(struct scene *scene, struct page *page, size_t line)
{
	const struct row *row = &scene->rows.items[line];

	page_row_shares(page, &scene->selection, row, true);
	if (shows_waits(scene))
		page_wait_cells(page, &row->self, row->time_by_length);
	if (shows_state(scene))
		show_main_state(page, row);
	page_function_cells(page, scene->columns, row);
}

const struct pane functions_pane = {
	.name = "Functions",
	.hints = "Enter callers",
	.orders = { "self time", "total time", "longest wait", "name" },
	.build = build_functions,
	.heading = head_functions,
	.line = show_function,
};

enum {
	BY_ACTIVITY,
	BY_RUNNABLE,
	BY_SWITCHES,
	BY_THREAD,
};

static int compare_groups(const void *left, const void *right, void *context)
{
	const struct scene *scene = context;
	const struct group *a = &scene->groups.list.items[((const struct item *)left)->index];
	const struct group *b = &scene->groups.list.items[((const struct item *)right)->index];
	unsigned order = scene->choices->spot.order;
	int first = order == BY_RUNNABLE ?
			    COMPARE(b->sum.exact[STATE_RUNNABLE], a->sum.exact[STATE_RUNNABLE]) :
		    order == BY_SWITCHES ? COMPARE(b->sum.switches, a->sum.switches) :
		    order == BY_THREAD	 ? compare_names(scene, a->name, b->name) :
					   0;

	return first ?: COMPARE(a, b);
}

static void build_threads(struct scene *scene)
{
	auto_array ARRAY(struct item) items = { 0 };

	array_reserve(&items, 1);
	array_for_each(group, &scene->groups.list) {
		u32 serial = profile_thread(scene->report.profile, group->sum.thread)->serial;

		scene->all_running += snapshot_time(&scene->snapshot, &group->sum, STATE_RUNNING);
		if (!scene_is_searching(scene) || scene_matches(scene, group->name) ||
		    scene_matches(scene, group->role))
			array_push(&items, (struct item){ mix_key(1, serial),
							  group - scene->groups.list.items });
	}
	qsort_r(items.items, items.count, sizeof(struct item), compare_groups, scene);
	array_for_each(item, &items) {
		item->line = scene->items.count;
		scene_add_item(scene, *item);
	}
}

static void head_threads(struct scene *scene, struct page *page)
{
	scene->name_width =
		page_group_headings(page, scene->groups.list.items, scene->groups.list.count);
}

static void show_thread(struct scene *scene, struct page *page, size_t line)
{
	page_group_cells(page, &scene->groups.list.items[scene->items.items[line].index],
			 scene->name_width, scene->all_running);
}

const struct pane threads_pane = {
	.name = "Threads",
	.hints = "Enter only these  t each thread",
	.orders = { "activity", "runnable time", "switches", "name" },
	.build = build_threads,
	.heading = head_threads,
	.line = show_thread,
};
