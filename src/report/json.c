/* One object, written an element at a time and a line to each. */
#include "report/json_values.h"

static void set_number(json_t *object, const char *key, u64 number)
{
	json_object_set_new_nocheck(object, key, json_integer(MIN(number, INT64_MAX)));
}

static void write_element(FILE *out, bool first, json_t *value)
{
	json_write(out, first ? "\n  " : ",\n  ", value);
}

static json_t *quality_object(const struct quality *quality)
{
	json_t *object = json_object();

	set_number(object, "samples", quality->samples);
	set_number(object, "whole_stacks", quality->whole_stacks);
	set_number(object, "unwound_in_kernel", quality->unwound_in_kernel);
	set_number(object, "lost_records", quality->lost_records);
	set_number(object, "late_records", quality->late_records);
	set_number(object, "summed_switches", quality->summed_switches);
	return object;
}

static void write_run(FILE *out, const struct report *report)
{
	const struct profile *profile = report->profile;

	json_write(out, "{\"duration_ns\": ", json_integer(report->duration));
	json_write(out, ",\n \"period_ns\": ", json_integer(profile->run.period));
	json_write(out, ",\n \"quality\": ", quality_object(&profile->run.quality));
	json_write(out, ",\n \"metadata\": ", json_metadata(report));
	json_write(out, ",\n \"warnings\": ", json_warnings(profile));
}

static json_t *thread_object(const struct report *report, const struct thread_times *times)
{
	const struct profile_thread *thread = profile_thread(report->profile, times->thread);
	json_t *object = json_object();

	set_number(object, "pid", thread->pid);
	set_number(object, "tid", thread->tid);
	json_object_set_new(object, "name", json_name(report, thread->name));
	json_object_set_new(object, "process_name", json_name(report, thread->process_name));
	for (unsigned state = 0; state < STATE_COUNT; state++) {
		char key[32];

		snprintf(key, sizeof(key), "%s_ns", state_name(state));
		if (state == STATE_RUNNING || report->off_cpu || report->snapshot->exact)
			set_number(object, key, snapshot_time(report->snapshot, times, state));
	}
	if (report->snapshot->exact) {
		set_number(object, "switches", times->switches);
		set_number(object, "longest_wait_ns", times->longest_wait);
	}
	return object;
}

static json_t *row_object(const struct report *report, const struct sort_keys *keys,
			  const struct row *row)
{
	json_t *object = json_object();

	for (unsigned i = 0; i < keys->count; i++) {
		enum sort_key key = keys->keys[i];
		const char *cell = labeler_text(report->labeler, row->cells[key]);

		if (sort_key_is_number(key))
			set_number(object, sort_key_name(key), strtoull(cell, NULL, 10));
		else
			json_object_set_new(object, sort_key_name(key), json_string(cell));
	}
	set_number(object, "self_ns", row->self.weight);
	set_number(object, "total_ns", row->total);
	if (report->on_cpu && report->off_cpu) {
		set_number(object, "running_self_ns", row->running_self);
		set_number(object, "running_total_ns", row->running_total);
	}
	if (row->self.longest) {
		json_t *lengths = json_array();

		for (unsigned i = 0; i < LENGTH_CLASSES; i++)
			json_array_append_new(lengths, json_integer(row->time_by_length[i]));
		set_number(object, "waits", (u64)(row->self.waits + 0.5));
		set_number(object, "longest_wait_ns", row->self.longest);
		json_object_set_new(object, "ns_by_length", lengths);
	}
	return object;
}

static void write_rows(FILE *out, const struct report *report, const char *member,
		       struct sort_keys keys)
{
	auto_array row_list rows =
		rows_collapse(report->labeler, &report->snapshot->entries, &keys);

	fprintf(out, ",\n \"%s\": [", member);
	array_for_each(row, &rows)
		write_element(out, row == rows.items, row_object(report, &keys, row));
	fputs("]", out);
}

void write_json(FILE *out, const struct report *report)
{
	write_run(out, report);

	fputs(",\n \"threads\": [", out);
	array_for_each(thread, &report->snapshot->threads)
		write_element(out, thread == report->snapshot->threads.items,
			      thread_object(report, thread));
	fputs("]", out);

	write_rows(out, report, "entries", (struct sort_keys){ { SORT_SYMBOL, SORT_DSO }, 2 });
	if (report->off_cpu)
		write_rows(out, report, "reasons", (struct sort_keys){ { SORT_REASON }, 1 });
	if (report->options.sort.count)
		write_rows(out, report, "table", report->options.sort);
	fputs("}\n", out);
}
