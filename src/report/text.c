/*
 * The text report: a summary with the answer on its first screen, or the view that was
 * asked for.
 */
#include "report/text.h"

#include "report/quality.h"
#include "report/text_apart.h"
#include "report/unnamed.h"

#define LISTED_FILES 8
#define FEW_SAMPLES 100

void describe_subject(text_buffer *text, const struct report *report, const struct groups *groups,
		      const char *target)
{
	const struct snapshot *snapshot = report->snapshot;
	thread_id first = snapshot->threads.items[0].thread;
	const char *program = labeler_text(report->labeler, report_process_name(report, first));

	if (groups->processes == 1) {
		text_format(text, "%s (%u)", program, profile_thread(report->profile, first)->pid);
	} else if (groups->programs == 1) {
		text_format(text, "%u × %s", groups->processes, program);
	} else {
		text_add_printable(text, target ?: "");
		text_format(text, "%s%u processes", target ? ", " : "", groups->processes);
	}
	if (groups->threads > groups->processes)
		text_format(text, ", %u threads", groups->threads);
}

void describe_cpu_use(text_buffer *text, const struct report *report, const struct groups *groups)
{
	u64 running = 0, sampled = 0, in_kernel = 0;

	array_for_each(group, &groups->list)
		running += snapshot_time(report->snapshot, &group->sum, STATE_RUNNING);
	array_for_each(entry, &report->snapshot->entries) {
		if (entry->key.state != STATE_RUNNING || entry->key.user == STACK_LOST)
			continue;
		sampled += entry->tally.weight;
		in_kernel += entry->key.flags & ENTRY_IN_KERNEL ? entry->tally.weight : 0;
	}

	if (report->snapshot->exact && !running) {
		text_add(text, "waiting throughout");
		return;
	}
	text_format(text, "%.2f cores busy", (double)running / (report->duration ?: 1));
	if (sampled)
		text_format(text, " (%.0f%% user, %.0f%% kernel)",
			    100.0 * (sampled - in_kernel) / sampled, 100.0 * in_kernel / sampled);
}

static void show_heading(struct page *page, const struct groups *groups)
{
	const struct report *report = page->report;
	auto_array text_buffer text = { 0 };

	describe_subject(&text, report, groups, profile_metadata(report->profile, "target"));
	text_format(&text, ", %s: ", figure_time(report->duration).text);
	describe_cpu_use(&text, report, groups);
	page_prose(page, BOLD, text.items, 2);

	text.count = 0;
	describe_measure(&text, report);
	text_add(&text, ", from ");
	describe_quality(&text, &report->profile->run.quality);
	text_add(&text, ". ~ marks an estimate");
	text_add(&text, !report->off_cpu && report->profile->run.quality.samples < FEW_SAMPLES ?
				", and a rough one from so few." :
				".");
	page_prose(page, report->profile->run.quality.lost_records ? ALERT : DIM, text.items, 2);
}

static void warn_of_unnamed(struct page *page, const unnamed_list *files)
{
	u64 unnamed = 0, whole = page->report->snapshot->weight;
	auto_array text_buffer text = { 0 };

	array_for_each(file, files)
		unnamed += file->weight;
	if (!files->count || unnamed < whole / 20)
		return;
	text_format(&text, "%s of frames have no name: ", figure_share(unnamed, whole).text);
	describe_lack(&text, page->report->profile, files->items[0].file, false);
	text_add(&text, ". The report's end says what to do.");
	page_prose(page, PLAIN, text.items, 2);
}

static void show_unnamed(struct page *page, const unnamed_list *files)
{
	const struct report *report = page->report;
	auto_array text_buffer text = { 0 };

	for (size_t i = 0; i < MIN(files->count, LISTED_FILES); i++) {
		const struct unnamed_file *file = &files->items[i];

		if (file->weight < report->snapshot->weight / 200)
			return;
		if (!i) {
			page_end_line(page);
			page_put(page, BOLD, "FRAMES  WITHOUT NAMES");
			page_end_line(page);
		}
		text.count = 0;
		describe_lack(&text, report->profile, file->file, true);
		text_add(&text, ". ");
		describe_remedy(&text, report->profile, file->file);
		page_right(page, PLAIN, figure_share(file->weight, report->snapshot->weight).text,
			   6);
		page_skip_to(page, 8);
		page_prose(page, PLAIN, text.items, 8);
	}
}

enum event {
	EVENT_BOTH,
	EVENT_RUNNING,
	EVENT_WAITING,
};

static bool wants_summary(const struct report_options *options)
{
	return !options->sort.count && options->call_graph != CALL_GRAPH_CALLER &&
	       options->call_graph != CALL_GRAPH_CALLEE;
}

bool idle_would_drown_the_rest(const struct report *report, const struct groups *groups)
{
	const struct group *idle = groups_idle(groups);

	return idle && groups->list.count > 1 && idle->threads > 2 &&
	       idle->wall > report->snapshot->weight / 2;
}

/* With no table of places above it, the tree leaves the first screen room for functions. */
static void show_summary_tree(struct page *page, const struct selection *selection)
{
	cleanup(sites_free) struct sites sites = { page->labeler };

	show_short_tree(page, &sites, selection,
			page->report->off_cpu ? 24 : FIRST_SCREEN - 12 - MIN(page->lines, 14));
}

/* One event's tree and table. */
struct stack_sections {
	struct selection selection;
	char *remark;
	struct entry *copy; /* of the selected entries, unless they are the snapshot's own */
	struct section_apart tree, table;
};

static void select_all(struct selection *selection, const struct snapshot *snapshot)
{
	selection->entries = snapshot->entries;
	selection->weight = snapshot->weight;
	array_for_each(entry, &snapshot->entries)
		selection->estimated |= entry->tally.estimated;
}

static void begin_stacks(struct stack_sections *stacks, const struct page *page,
			 const struct groups *groups, enum event event)
{
	static const char *const event_names[] = { "", " on the CPU", " off the CPU" };
	const struct report *report = page->report;
	const struct report_options *options = &report->options;
	bool left_out = wants_summary(options) && idle_would_drown_the_rest(report, groups);
	struct selection *selection = &stacks->selection;

	selection->remark = stacks->remark =
		xasprintf("%s%s", event_names[event], left_out ? ", without the idle threads" : "");
	if (event == EVENT_BOTH && !left_out) {
		select_all(selection, report->snapshot);
	} else {
		array_for_each(entry, &report->snapshot->entries)
			if (event != (entry->key.state == STATE_RUNNING ? EVENT_WAITING :
									  EVENT_RUNNING) &&
			    !(left_out && is_of_idle_thread(report, groups, entry)))
				selection_add(selection, entry);
		stacks->copy = selection->entries.items;
	}
	if (!selection->entries.count)
		return;

	if (options->call_graph == CALL_GRAPH_CALLER || options->call_graph == CALL_GRAPH_CALLEE)
		section_begin(&stacks->tree, page, show_whole_tree, selection);
	else if (options->call_graph == CALL_GRAPH_SUMMARY && !options->sort.count)
		section_begin(&stacks->tree, page, show_summary_tree, selection);
	section_begin(&stacks->table, page,
		      options->sort.count ? show_sorted_table : show_functions, selection);
}

static void end_stacks(struct stack_sections *stacks, struct page *page)
{
	bool table_first = page->report->options.sort.count;

	section_end(table_first ? &stacks->table : &stacks->tree, page);
	section_end(table_first ? &stacks->tree : &stacks->table, page);
	free(stacks->copy);
	free(stacks->remark);
}

static void show_emptiness(struct page *page)
{
	auto_array text_buffer text = { 0 };

	describe_emptiness(&text, page->report);
	page_prose(page, PLAIN, text.items, 0);
}

void show_sections(struct page *page, struct sites *sites, const struct groups *groups)
{
	const struct report *report = page->report;
	auto_array unnamed_list unnamed = find_unnamed_files(report);
	struct stack_sections first = { 0 }, second = { 0 };

	warn_of_unnamed(page, &unnamed);
	show_deadlocks(page, sites);
	if (groups->list.count && !report->options.sort.count)
		show_threads(page, groups);
	begin_stacks(&first, page, groups, report->two_events ? EVENT_RUNNING : EVENT_BOTH);
	if (report->two_events)
		begin_stacks(&second, page, groups, EVENT_WAITING);
	if (report->off_cpu && wants_summary(&report->options))
		show_places(page, sites, groups);
	end_stacks(&first, page);
	end_stacks(&second, page);
	show_unnamed(page, &unnamed);
}

void write_text(FILE *out, const struct report *report)
{
	cleanup(page_close) struct page page = page_open(out, report);
	cleanup(sites_free) struct sites sites = { report->labeler };
	cleanup(groups_free) struct groups groups = groups_find(report, &sites);

	if (groups.list.count)
		show_heading(&page, &groups);
	if (!report->snapshot->entries.count)
		show_emptiness(&page);
	show_sections(&page, &sites, &groups);
}
