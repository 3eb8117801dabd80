#include "cli/outputs.h"

#include "base/clock.h"
#include "cli/output_file.h"
#include "cli/progress.h"
#include "cli/show_options.h"
#include "cli/view_options.h"
#include "histogram/histogram.h"
#include "profile/tee.h"
#include "recording/writer.h"
#include "report/figures.h"
#include "report/quality.h"
#include "view/view.h"

/* Stacks that come back are then written again, so this is done seldom, and only to many. */
#define FORGETTING_INTERVAL (60 * SECOND)
#define LEAST_TO_FORGET 8192

struct output {
	struct destination destination;
	struct output_file *file;
	struct recording_writer *recording; /* NULL for a report */
	int failure;
	struct error error;
};

struct outputs {
	struct show_options options;
	struct view *view;
	ARRAY(struct output) list;
	struct profile *profile;
	struct sink sink;
	/* The way through the view to the histogram. NULL if there are only recordings. */
	struct sink *shown;
	struct histogram *histogram;
	struct history *history; /* NULL unless a format has a timeline */
	struct tee tee;
	u64 forgot_at; /* or the time of the first checkpoint */
};

static error_t pass_on_options(int key, char *value, struct argp_state *state)
{
	struct outputs *outputs = state->input;

	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	state->child_inputs[0] = &outputs->options;
	state->child_inputs[1] = outputs->view;
	return 0;
}

const struct argp outputs_argp = {
	.parser = pass_on_options,
	.children = (const struct argp_child[]){ { &show_argp }, { &view_argp }, { 0 } },
};

struct outputs *outputs_create(void)
{
	struct outputs *outputs = xcalloc(1, sizeof(*outputs));

	outputs->view = view_create();
	view_restore_names(outputs->view, &outputs->options.labels.proguard);
	return outputs;
}

void outputs_destroy(struct outputs *outputs)
{
	if (!outputs)
		return;
	histogram_destroy(outputs->histogram);
	history_destroy(outputs->history);
	view_destroy(outputs->view);
	array_for_each(output, &outputs->list) {
		recording_writer_destroy(output->recording);
		output_file_destroy(output->file);
	}
	array_free(&outputs->list);
	show_options_free(&outputs->options);
	free(outputs);
}

void outputs_record_by_default(struct outputs *outputs, const char *path)
{
	outputs->options.default_recording = path;
}

const char *outputs_symfs(const struct outputs *outputs)
{
	return outputs->options.symfs;
}

const char *outputs_kallsyms(const struct outputs *outputs)
{
	return outputs->options.kallsyms;
}

bool outputs_need_clean_stdout(const struct outputs *outputs)
{
	array_for_each(destination, &outputs->options.destinations)
		if (output_path_descriptor(destination->path) == STDOUT_FILENO &&
		    destination->format->write != write_text)
			return true;
	return false;
}

bool outputs_are_live(const struct outputs *outputs)
{
	array_for_each(destination, &outputs->options.destinations)
		if (destination->format == &recording_format)
			return true;
	return false;
}

bool outputs_allow_crowds(const struct outputs *outputs)
{
	const struct report_options *options = &outputs->options.report;

	array_for_each(destination, &outputs->options.destinations)
		if (!destination->format->takes_crowds)
			return false;
	return !options->threads && !sort_keys_have(&options->sort, SORT_PID) &&
	       !sort_keys_have(&options->sort, SORT_TID) && !view_has_filters(outputs->view);
}

bool outputs_need_only_symbols(const struct outputs *outputs)
{
	array_for_each(destination, &outputs->options.destinations)
		if (!destination->format->shows_no_lines)
			return false;
	return outputs->options.labels.no_inline && !view_has_filters(outputs->view);
}

static bool shows_addresses(const struct outputs *outputs)
{
	array_for_each(destination, &outputs->options.destinations)
		if (destination->format == &recording_format ||
		    destination->format->write == write_pprof)
			return true;
	return outputs->options.labels.show_ip;
}

/* NULL for a report, and for a recording that has failed. */
static struct sink *recording_sink(const struct output *output)
{
	return output->recording && !output->failure ? recording_writer_sink(output->recording) :
						       NULL;
}

static void take_samples(struct sink *sink, const struct sample *samples, size_t count)
{
	struct outputs *outputs = container_of(sink, struct outputs, sink);

	array_for_each(output, &outputs->list) {
		struct sink *next = recording_sink(output);

		if (next)
			next->samples(next, samples, count);
	}
	if (outputs->shown)
		outputs->shown->samples(outputs->shown, samples, count);
}

static void take_intervals(struct sink *sink, const struct interval *intervals, size_t count)
{
	struct outputs *outputs = container_of(sink, struct outputs, sink);

	array_for_each(output, &outputs->list) {
		struct sink *next = recording_sink(output);

		if (next)
			next->intervals(next, intervals, count);
	}
	if (outputs->shown)
		outputs->shown->intervals(outputs->shown, intervals, count);
}

static void forget_what_is_recorded(struct outputs *outputs)
{
	struct profile *profile = outputs->profile;
	u32 kept = profile->stacks.count - profile->stacks.forgotten + profile->threads.count -
		   profile->threads.forgotten;

	outputs->forgot_at = outputs->forgot_at ?: profile->run.end;
	if (profile->run.end - outputs->forgot_at < FORGETTING_INTERVAL || kept < LEAST_TO_FORGET)
		return;
	outputs->forgot_at = profile->run.end;
	profile_forget(profile);
}

/* The stream goes on for as long as any output has a use for it. */
static int take_checkpoint(struct sink *sink, struct error *error)
{
	struct outputs *outputs = container_of(sink, struct outputs, sink);
	bool wanted = false;

	array_for_each(output, &outputs->list) {
		struct sink *next = recording_sink(output);

		if (next)
			output->failure = output_file_publish(output->file, true, &output->error) ?:
						  next->checkpoint(next, &output->error);
		wanted |= !output->failure;
	}
	if (outputs->shown)
		return outputs->shown->checkpoint(outputs->shown, error);
	if (wanted)
		forget_what_is_recorded(outputs);
	if (wanted || !outputs->list.count)
		return 0;
	*error = outputs->list.items->error;
	return outputs->list.items->failure;
}

static int start_recording(struct output *output, const struct profile *profile,
			   struct error *error)
{
	int fd = output_file_begin(output->file, true, error);

	if (fd < 0)
		return fd;
	if (isatty(fd))
		return fail(error, EINVAL, "a recording is not for a terminal: give -o FILE.bprof");
	return recording_writer_create(fd, output->destination.path, profile, &output->recording,
				       error);
}

static int open_output(struct outputs *outputs, struct destination destination, struct error *error)
{
	if (destination.format->binary && isatty(output_path_descriptor(destination.path)))
		return fail(error, EINVAL, "%s is not for a terminal: give -o FILE%s",
			    destination.format->name, destination.format->ending);

	struct output_file *file;
	int result = output_file_open(destination.path, &file, error);

	if (result)
		return result;
	array_for_each(earlier, &outputs->list) {
		if (output_file_same(earlier->file, file)) {
			output_file_destroy(file);
			return 0;
		}
	}

	struct output *output = array_extend(&outputs->list, 1);

	*output = (struct output){ destination, file };
	return destination.format->write ? 0 : start_recording(output, outputs->profile, error);
}

/* JSON lists each thread's times, which come from intervals if there are any. */
static bool needs_only_thread_times(const struct outputs *outputs, const struct format *format)
{
	const struct sort_keys *sort = &outputs->options.report.sort;

	return format->write == write_json && outputs->profile->run.off_cpu &&
	       !view_has_filters(outputs->view) && !sort_keys_have(sort, SORT_PID) &&
	       !sort_keys_have(sort, SORT_TID) && !sort_keys_have(sort, SORT_THREAD);
}

static int start_histogram(struct outputs *outputs, struct error *error)
{
	const struct report_options *options = &outputs->options.report;
	struct histogram_keys keys = {
		.threads = options->threads,
		.cpus = sort_keys_have(&options->sort, SORT_CPU),
	};
	bool needed = false;

	array_for_each(output, &outputs->list) {
		const struct format *format = output->destination.format;

		keys.thread_times |= format->needs_threads;
		keys.threads |= format->needs_threads && !needs_only_thread_times(outputs, format);
		needed |= !output->recording;
		if (format->needs_history && !outputs->history)
			outputs->history = history_create(outputs->profile);
	}
	if (!needed && view_has_filters(outputs->view))
		say("a recording keeps everything: give the filters to `bprof report`");
	if (!needed)
		return 0;
	/* So that a wait has one length, however often a recording heard of it. */
	view_join_waits(outputs->view);

	int result = histogram_create(outputs->profile, keys, &outputs->histogram, error);

	if (result)
		return result;

	struct sink *next = histogram_sink(outputs->histogram);

	if (outputs->history)
		next = tee_init(&outputs->tee, next, &outputs->history->sink);
	return view_open(outputs->view, outputs->profile, next, &outputs->shown, error);
}

int outputs_open(struct outputs *outputs, struct profile *profile, struct sink **sink,
		 struct error *error)
{
	outputs->profile = profile;
	profile->merges_frames = !shows_addresses(outputs);
	outputs->sink = (struct sink){ take_samples, take_intervals, take_checkpoint };
	*sink = &outputs->sink;
	array_for_each(destination, &outputs->options.destinations) {
		int result = open_output(outputs, *destination, error);

		if (result)
			return result;
	}
	return start_histogram(outputs, error);
}

static bool passes_function_filters(const struct entry_key *key, void *view)
{
	return view_keeps_stacks(view, key->user, key->kernel);
}

static void drop_unwanted_frames(const struct outputs *outputs, entry_list *entries)
{
	if (outputs->options.kernel_only)
		entries_drop_user_frames(entries);
	if (outputs->options.user_only)
		entries_drop_kernel_frames(entries);
}

static void filter_history(struct outputs *outputs)
{
	array_for_each(entry, &outputs->history->entries)
		if (!passes_function_filters(&entry->key, outputs->view))
			entry->tally.weight = 0;
	drop_unwanted_frames(outputs, &outputs->history->entries);
}

static struct snapshot final_snapshot(struct outputs *outputs)
{
	if (!outputs->histogram)
		return (struct snapshot){ 0 };
	view_finish(outputs->view);

	struct snapshot snapshot = histogram_snapshot(outputs->histogram, 1);

	histogram_destroy(outputs->histogram); /* the writers need its memory */
	outputs->histogram = NULL;
	snapshot_filter(&snapshot, outputs->profile, passes_function_filters, outputs->view);
	drop_unwanted_frames(outputs, &snapshot.entries);
	if (outputs->history)
		filter_history(outputs);
	return snapshot;
}

struct job {
	const struct format *format;
	struct report report;
};

static void run_job(FILE *out, int fd, void *context)
{
	struct job *job = context;

	fit_to_terminal(&job->report, fd);
	job->format->write(out, &job->report);
}

static int finish_output(struct output *output, const struct report *report)
{
	struct job job = { output->destination.format, *report };

	if (!output->recording)
		return output_file_write(output->file, run_job, &job, &output->error);
	return output->failure						       ?:
		       output_file_publish(output->file, true, &output->error) ?:
		       recording_writer_finish(output->recording, &output->error);
}

static void say_last_words(const struct outputs *outputs, const struct report *report)
{
	const struct profile_run *run = &report->profile->run;
	auto_array text_buffer line = { 0 };
	const char *lead = "; wrote";

	array_for_each(warning, &run->warnings)
		say(profile_string(report->profile, *warning));
	array_for_each(output, &outputs->list) {
		if (output->failure || !output->destination.format->describe_loss)
			continue;
		output->destination.format->describe_loss(&line, report);
		if (line.count)
			say(line.items);
		line.count = 0;
	}
	if (outputs->shown ? !report->snapshot->entries.count : !run->quality.samples) {
		describe_emptiness(&line, report);
		say(line.items);
		line.count = 0;
	}
	text_format(&line, "%s, ", figure_time(run->end - run->start).text);
	describe_quality(&line, &run->quality);
	if (!run->quality.lost_records)
		text_add(&line, ", nothing lost");
	array_for_each(output, &outputs->list) {
		if (output->failure || output_file_in_place(output->file))
			continue;
		text_format(&line, "%s %s", lead, output->destination.path);
		lead = ",";
	}
	say(line.items);
}

int outputs_finish(struct outputs *outputs, struct error *error)
{
	const struct profile_run *run = &outputs->profile->run;
	cleanup(snapshot_free) struct snapshot snapshot = final_snapshot(outputs);
	enum view_mode mode = view_mode(outputs->view, run);
	struct report report = {
		.profile = outputs->profile,
		.labeler = labeler_create(outputs->profile, outputs->options.labels),
		.snapshot = &snapshot,
		.history = outputs->history,
		.options = outputs->options.report,
		.on_cpu = mode != MODE_OFF_CPU,
		.off_cpu = mode != MODE_ON_CPU,
		.two_events = mode == MODE_ON_OFF_CPU,
		.filtered = view_has_filters(outputs->view),
		.duration = view_duration(outputs->view, run),
	};
	int failure = 0;

	report.labeler->names_are_final = true;
	array_for_each(output, &outputs->list) {
		output->failure = finish_output(output, &report);
		/* The caller reports the first failure. */
		if (output->failure && failure)
			say(output->error.message);
		else if (output->failure)
			*error = output->error;
		failure = failure ?: output->failure;
	}
	say_last_words(outputs, &report);
	labeler_destroy(report.labeler);
	return failure;
}
