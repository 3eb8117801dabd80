/* The page of one profile: its stacks, and when each thread was in which of them. */
#include "base/varint.h"
#include "report/figures.h"
#include "report/groups.h"
#include "report/json_values.h"
#include "report/quality.h"
#include "report/web_page.h"

static json_t *threads_array(const struct report *report)
{
	json_t *list = json_array();

	array_for_each(times, &report->snapshot->threads) {
		const struct profile_thread *thread =
			profile_thread(report->profile, times->thread);
		const struct crowd *crowd = profile_crowd(report->profile, times->thread);
		enum pace pace = pace_of(report, times);

		json_array_append_new(
			list,
			json_pack("{so so sI sI sI sb sb}", "name", json_name(report, thread->name),
				  "process", json_name(report, thread->process_name), "pid",
				  (json_int_t)thread->pid, "tid", (json_int_t)thread->tid, "count",
				  (json_int_t)(crowd ? crowd->threads : 1), "idle",
				  pace == PACE_IDLE, "stuck", pace == PACE_STUCK));
	}
	return list;
}

static json_t *timeline_object(const struct report *report)
{
	const struct history *history = report->history;

	return json_pack("{sb sf sf sf}", "exact", report->profile->run.off_cpu, "length",
			 report->filtered ? 0 : (double)report->duration, "stateResolution",
			 (double)span_set_resolution(&history->states), "sampleResolution",
			 (double)span_set_resolution(&history->samples));
}

static json_t *facts_object(const struct report *report)
{
	auto_array text_buffer title = { 0 };
	auto_array text_buffer summary = { 0 };
	json_t *warnings = json_warnings(report->profile);

	if (!report->snapshot->entries.count) {
		describe_emptiness(&summary, report);
		json_array_append_new(warnings, json_string(summary.items));
		summary.count = 0;
	}
	describe_target(&title, report);
	text_format(&summary, "%s%s, ", figure_time(report->duration).text,
		    report->filtered ? ", filtered" : "");
	describe_quality(&summary, &report->profile->run.quality);
	return json_pack("{ss ss so so sb sb so so}", "title", title.items, "summary",
			 summary.items, "metadata", json_metadata(report), "warnings", warnings,
			 "splitByThread", report->options.threads, "apart", report->two_events,
			 "threads", threads_array(report), "timeline", timeline_object(report));
}

/* Spans come roughly in order of time, and most weigh their length. */
static void add_span(byte_array *numbers, u64 item, const struct span *span, u64 *start)
{
	u64 length = span->end - span->start;

	put_varint(numbers, item);
	put_varint(numbers, zigzag(span->start - *start));
	put_varint(numbers, length);
	put_varint(numbers, span->weight == length ? 0 : span->weight);
	*start = span->start;
}

static void add_samples(byte_array *numbers, const struct history *history)
{
	u64 count = 0, start = 0;

	array_for_each(span, &history->samples.list)
		count += !!history->entries.items[span->item].tally.weight;
	put_varint(numbers, count);
	array_for_each(span, &history->samples.list)
		if (history->entries.items[span->item].tally.weight)
			add_span(numbers, span->item, span, &start);
}

static void add_states(byte_array *numbers, const struct report *report)
{
	u64 start = 0;

	put_varint(numbers, report->history->states.list.count);
	array_for_each(span, &report->history->states.list) {
		size_t row = report_thread_row(report, state_span_thread(span));

		add_span(numbers, row * STATE_COUNT + state_span_state(span), span, &start);
	}
}

void write_html(FILE *out, const struct report *report)
{
	const struct history *history = report->history;
	cleanup(flame_free) struct flame flame = { 0 };
	auto_array byte_array numbers = { 0 };

	flame_add_entries(&flame, report, &history->entries, false);
	array_for_each(entry, &history->entries) {
		put_varint(&numbers, report_thread_row(report, entry->key.thread));
		put_varint(&numbers, entry->key.state);
	}
	add_samples(&numbers, history);
	add_states(&numbers, report);
	web_page_write(out, facts_object(report), &flame, &numbers);
}
