/*
 * The Firefox Profiler's Gecko format, version 24. Its samples have no weights, so a stack gets one
 * for each interval of its time. Thread states are markers.
 */
#include "base/clock.h"
#include "base/digits.h"
#include "report/figures.h"
#include "report/flame.h"
#include "report/json_values.h"
#include "report/quality.h"

/* About this many at most, since the file is read into a browser's memory. */
#define SAMPLE_BUDGET 1000000

enum category {
	CATEGORY_OTHER,
	CATEGORY_USER,
	CATEGORY_KERNEL,
	CATEGORY_JIT,
	CATEGORY_RUNNABLE,
	CATEGORY_BLOCKED,
	CATEGORY_COUNT,
};

static const struct {
	const char *name, *colour;
} categories[CATEGORY_COUNT] = {
	{ "Other", "grey" }, { "User", "orange" },     { "Kernel", "brown" },
	{ "JIT", "green" },  { "Runnable", "yellow" }, { "Blocked", "blue" },
};

struct tick {
	u64 time;
	u32 entry;
};

struct track {
	ARRAY(struct tick) ticks;
	ARRAY(u32) entries; /* that have ticks, in the order of their stacks */
	ARRAY(const struct span *) states;
};

struct link {
	u32 caller; /* plus one */
	u32 frame;
};

struct frame_row {
	u32 box, category;
};

/* Each thread has tables of its own. */
struct tables {
	ARRAY(struct frame_row) frames;
	ARRAY(struct link) stacks;
	id_map frame_of_box; /* plus one */
};

struct timeline_writer {
	FILE *out;
	text_buffer text; /* not yet written */
	const struct report *report;
	const struct history *history;
	u64 interval;
	struct flame flame;
	struct track *tracks; /* by thread row */
	u32 *stack_of_entry;  /* plus one, in the tables of the entry's thread */
	text_buffer *location_of_box;
	struct tables tables; /* of the thread being written */
};

static u64 sampling_interval(const struct report *report)
{
	u64 period = MAX(report->profile->run.period, 1);
	unsigned __int128 weight = 0; /* a recording may claim any */

	array_for_each(span, &report->history->samples.list)
		if (report->history->entries.items[span->item].tally.weight)
			weight += span->weight;
	return MIN(period * (weight / period / SAMPLE_BUDGET + 1), UINT64_MAX);
}

void describe_gecko_loss(text_buffer *text, const struct report *report)
{
	u64 interval = sampling_interval(report);
	u64 resolution = MAX(span_set_resolution(&report->history->states),
			     span_set_resolution(&report->history->samples));

	if (interval <= MAX(report->profile->run.period, 1) && !resolution)
		return;
	text_format(text, "The timeline is coarsened: a sample stands for %s",
		    figure_time(interval).text);
	if (resolution)
		text_format(text, ", and what happened within %s is merged",
			    figure_time(resolution).text);
	text_add(text, ". For full detail, narrow it with --time or --include-tid.");
}

static struct track *track_of(const struct timeline_writer *writer, thread_id thread)
{
	return &writer->tracks[report_thread_row(writer->report, thread)];
}

/*
 * Each entry carries its own remainder, from a start that differs between entries. So each is right
 * to within a sample, and many light ones are right together.
 */
static void deal_ticks(struct timeline_writer *writer)
{
	const entry_list *entries = &writer->history->entries;
	auto_free u64 *due = xcalloc(entries->count + 1, sizeof(*due));
	auto_free bool *ticked = xcalloc(entries->count + 1, sizeof(*ticked));
	auto_free u32 *order = path_set_order(&writer->flame.set, writer->flame.boxes.count);
	u64 interval = writer->interval;

	for (u64 i = 0; i < entries->count; i++)
		due[i] = (unsigned __int128)((i + 1) * 0x9e3779b97f4a7c15) * interval >> 64;
	array_for_each(span, &writer->history->samples.list) {
		const struct entry *entry = &entries->items[span->item];
		struct track *track = track_of(writer, entry->key.thread);
		u64 *at = &due[span->item];

		if (!entry->tally.weight)
			continue;
		ticked[span->item] |= *at < span->weight;
		for (; *at < span->weight; *at += MIN(interval, UINT64_MAX - *at)) {
			u64 offset =
				(unsigned __int128)*at * (span->end - span->start) / span->weight;

			array_push(&track->ticks,
				   (struct tick){ span->start + offset, span->item });
		}
		*at -= span->weight;
	}
	for (size_t i = 0; i < entries->count; i++) {
		struct track *track = track_of(writer, entries->items[order[i]].key.thread);

		if (ticked[order[i]])
			array_push(&track->entries, order[i]);
	}
}

static enum category category_of_state(enum thread_state state)
{
	if (state_is_waiting(state))
		return state == STATE_RUNNABLE ? CATEGORY_RUNNABLE : CATEGORY_BLOCKED;
	return state == STATE_RUNNING ? CATEGORY_USER : CATEGORY_OTHER;
}

static enum category category_of_box(const struct box *box, enum thread_state state)
{
	static const u8 of_kind[BOX_OF_WAKER] = {
		[BOX_USER] = CATEGORY_USER,
		[BOX_INLINED] = CATEGORY_USER,
		[BOX_JIT] = CATEGORY_JIT,
		[BOX_KERNEL] = CATEGORY_KERNEL,
	};

	return box->kind == BOX_STATE || box->kind >= BOX_OF_WAKER ? category_of_state(state) :
								     of_kind[box->kind];
}

/* Neighbours in the order share their first frames, and so those rows of the table. */
static void add_stacks(struct timeline_writer *writer, const struct track *track)
{
	struct tables *tables = &writer->tables;
	const struct path_set *set = &writer->flame.set;
	auto_array ARRAY(u32) stacks = { 0 }; /* plus one, by step */
	const struct path *before = NULL;

	array_push(&stacks, 0); /* the first step is the process, which has no frame */
	array_for_each(entry, &track->entries) {
		const struct path *path = &set->paths.items[*entry];
		const u32 *steps = path_steps(set, path);
		size_t shared = before ? paths_shared_steps(set, before, path) : 0;
		u8 state = writer->history->entries.items[*entry].key.state;

		stacks.count = CLAMP(shared, 1, stacks.count);
		for (size_t i = stacks.count; i < path->depth; i++) {
			u32 *frame = id_map_at(&tables->frame_of_box, steps[i]);

			if (!*frame) {
				const struct box *box = flame_box(&writer->flame, steps[i]);

				/* A waker's frames would pass for this thread's own. */
				if (box->kind > BOX_THREAD + BOX_OF_WAKER)
					break;
				array_push(&tables->frames,
					   (struct frame_row){ steps[i],
							       category_of_box(box, state) });
				*frame = tables->frames.count;
			}
			array_push(&tables->stacks,
				   (struct link){ stacks.items[i - 1], *frame - 1 });
			array_push(&stacks, tables->stacks.count);
		}
		writer->stack_of_entry[*entry] = stacks.items[stacks.count - 1];
		before = path;
	}
}

/* "NAME (in FILE)", as JSON. Any other form would be searched for a script's address and line. */
static const text_buffer *location_of(struct timeline_writer *writer, u32 id)
{
	const struct box *box = flame_box(&writer->flame, id);
	text_buffer *known = &writer->location_of_box[id];

	if (known->count)
		return known;

	const char *name = flame_text(&writer->flame, box->name);
	auto_free char *file = xstrdup(flame_text(&writer->flame, box->dso));

	for (char *bracket; (bracket = strpbrk(file, "()"));)
		*bracket = *bracket == '(' ? '[' : ']';

	cleanup(json_decrefp) json_t *location =
		json_sprintf("%s (in %s)", name, *file ? file : "bprof");

	auto_free char *text = json_dumps(location, JSON_ENCODE_ANY);

	text_add(known, text);
	return known;
}

static void add_milliseconds(text_buffer *text, const char *lead, u64 time)
{
	text_add_number(text, lead, time / MILLISECOND);
	text_add_digits(text, ".", time % MILLISECOND, 6);
}

static void flush(struct timeline_writer *writer)
{
	fwrite(writer->text.items, 1, writer->text.count, writer->out);
	writer->text.count = 0;
}

/* Opens a row whose first cell is an index, given plus one, or null. */
static void open_row(struct timeline_writer *writer, bool first, u32 index)
{
	if (writer->text.count > 64 * KIB)
		flush(writer);
	if (index)
		text_add_number(&writer->text, first ? "[" : ",[", index - 1);
	else
		text_add(&writer->text, first ? "[null" : ",[null");
}

static int by_time(const void *left, const void *right)
{
	return COMPARE(((const struct tick *)left)->time, ((const struct tick *)right)->time);
}

static void write_samples(struct timeline_writer *writer, struct track *track)
{
	text_buffer *text = &writer->text;

	text_add(text, ",\n\"samples\":{\"schema\":{\"stack\":0,\"time\":1,\"eventDelay\":2,"
		       "\"threadCPUDelta\":3},\"data\":[");
	array_sort(&track->ticks, by_time);
	array_for_each(tick, &track->ticks) {
		bool ran = writer->history->entries.items[tick->entry].key.state == STATE_RUNNING;

		open_row(writer, tick == track->ticks.items, writer->stack_of_entry[tick->entry]);
		add_milliseconds(text, ",", tick->time);
		text_add_number(text, ",0,", ran * writer->interval / MICROSECOND);
		text_add(text, "]");
	}
	text_add(text, "]}");
}

/* The first strings of each thread are the states' names. */
static void write_markers(struct timeline_writer *writer, const struct track *track)
{
	text_buffer *text = &writer->text;

	text_add(text,
		 ",\n\"markers\":{\"schema\":{\"name\":0,\"startTime\":1,\"endTime\":2,\"phase\":3,"
		 "\"category\":4,\"data\":5},\"data\":[");
	for (size_t i = 0; i < track->states.count; i++) {
		const struct span *span = track->states.items[i];
		enum thread_state state = state_span_state(span);

		open_row(writer, !i, 1 + 2 * state + span->merged);
		add_milliseconds(text, ",", span->start);
		add_milliseconds(text, ",", span->end);
		text_add_number(text, ",1,", category_of_state(state));
		text_add(text, ",{\"type\":\"State\"");
		if (span->merged)
			add_milliseconds(text, ",\"spent\":", span->weight);
		text_add(text, "}]");
	}
	text_add(text, "]}");
}

static void write_tables(struct timeline_writer *writer)
{
	const struct tables *tables = &writer->tables;
	text_buffer *text = &writer->text;

	text_add(text, ",\n\"stackTable\":{\"schema\":{\"prefix\":0,\"frame\":1},\"data\":[");
	array_for_each(link, &tables->stacks) {
		open_row(writer, link == tables->stacks.items, link->caller);
		text_add_number(text, ",", link->frame);
		text_add(text, "]");
	}
	text_add(text, "]},\n\"frameTable\":{\"schema\":{\"location\":0,\"relevantForJS\":1,"
		       "\"innerWindowID\":2,\"implementation\":3,\"optimizations\":4,\"line\":5,"
		       "\"column\":6,\"category\":7,\"subcategory\":8},\"data\":[");
	for (u32 id = 0; id < tables->frames.count; id++) {
		open_row(writer, !id, 1 + 2 * STATE_COUNT + id);
		text_add_number(text, ",false,0,null,null,null,null,",
				tables->frames.items[id].category);
		text_add(text, ",0]");
	}
	text_add(text, "]},\n\"stringTable\":[");
	for (unsigned state = 0; state < STATE_COUNT; state++)
		text_format(text, "%s\"%s\",\"%s (merged)\"", state ? "," : "", state_name(state),
			    state_name(state));
	array_for_each(frame, &tables->frames) {
		const text_buffer *location = location_of(writer, frame->box);

		array_push(text, ',');
		text_add_bytes(text, location->items, location->count);
	}
	text_add(text, "]");
}

static void write_thread(struct timeline_writer *writer, size_t row)
{
	const struct report *report = writer->report;
	const struct profile_thread *thread =
		profile_thread(report->profile, report->snapshot->threads.items[row].thread);
	struct track *track = &writer->tracks[row];
	FILE *out = writer->out;

	json_write(out, row ? ",\n{\"name\":" : "\n{\"name\":", json_name(report, thread->name));
	json_write(out, ",\"processName\":", json_name(report, thread->process_name));
	fprintf(out,
		",\"processType\":\"default\",\"pid\":%u,\"tid\":%u,"
		"\"registerTime\":0,\"unregisterTime\":null",
		thread->pid, thread->tid);
	add_stacks(writer, track);
	write_samples(writer, track);
	write_markers(writer, track);
	write_tables(writer);
	flush(writer);
	fputs("}", out);
	array_for_each(frame, &writer->tables.frames)
		writer->tables.frame_of_box.items[frame->box] = 0;
	writer->tables.frames.count = writer->tables.stacks.count = 0;
	array_free(&track->entries);
	array_free(&track->ticks);
	array_free(&track->states);
}

static json_t *meta_object(const struct timeline_writer *writer)
{
	const struct report *report = writer->report;
	const struct profile_run *run = &report->profile->run;
	auto_array text_buffer title = { 0 };
	auto_array text_buffer loss = { 0 };
	json_t *list = json_array();

	describe_target(&title, report);
	describe_gecko_loss(&loss, report);
	if (loss.count)
		text_format(&title, ". %s", loss.items);
	for (unsigned i = 0; i < CATEGORY_COUNT; i++)
		json_array_append_new(list,
				      json_pack("{ss ss s[s]}", "name", categories[i].name, "color",
						categories[i].colour, "subcategories", "Other"));

	json_t *marker =
		json_pack("{ss s[sss] s[{ss ss ss}]}", "name", "State", "display", "marker-chart",
			  "marker-table", "timeline-overview", "data", "key", "spent", "label",
			  "Time in this state", "format", "duration");
	json_t *units =
		json_pack("{ss ss ss}", "time", "ms", "eventDelay", "ms", "threadCPUDelta", "µs");

	return json_pack("{si sf sf sn si si si si si sb ss so s[o] so}", "version", 24, "interval",
			 (double)writer->interval / MILLISECOND, "startTime",
			 (double)(run->start + run->realtime_offset) / MILLISECOND, "shutdownTime",
			 "processType", 0, "stackwalk", 1, "debug", 0, "gcpoison", 0, "asyncstack",
			 0, "presymbolicated", true, "product", title.items, "categories", list,
			 "markerSchema", marker, "sampleUnits", units);
}

void write_gecko(FILE *out, const struct report *report)
{
	const struct history *history = report->history;
	size_t threads = report->snapshot->threads.count;
	struct timeline_writer writer = { out, .report = report, history,
					  sampling_interval(report) };

	flame_add_entries(&writer.flame, report, &history->entries, false);
	writer.tracks = xcalloc(threads + 1, sizeof(*writer.tracks));
	writer.stack_of_entry = xcalloc(history->entries.count + 1, sizeof(u32));
	writer.location_of_box = xcalloc(writer.flame.boxes.count + 1, sizeof(text_buffer));
	deal_ticks(&writer);
	/* Without switch events, states would only repeat the samples. */
	if (report->snapshot->exact)
		array_for_each(span, &history->states.list) {
			struct track *track = track_of(&writer, state_span_thread(span));

			array_push(&track->states, span);
		}

	json_write(out, "{\"meta\":", meta_object(&writer));
	fputs(",\n\"libs\":[],\"processes\":[],\"pausedRanges\":[],\"threads\":[", out);
	for (size_t row = 0; row < threads; row++)
		write_thread(&writer, row);
	fputs("]}\n", out);

	for (u32 id = 0; id < writer.flame.boxes.count; id++)
		array_free(&writer.location_of_box[id]);
	array_free(&writer.tables.frames);
	array_free(&writer.tables.stacks);
	array_free(&writer.tables.frame_of_box);
	array_free(&writer.text);
	free(writer.location_of_box);
	free(writer.stack_of_entry);
	free(writer.tracks);
	flame_free(&writer.flame);
}
