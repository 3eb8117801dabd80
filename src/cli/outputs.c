#include "cli/outputs.h"

#include <sys/ioctl.h>

#include "cli/output_file.h"
#include "cli/show_options.h"
#include "cli/view_options.h"
#include "histogram/histogram.h"
#include "report/figures.h"
#include "report/quality.h"
#include "view/view.h"

struct output {
	struct destination destination;
	struct output_file *file;
};

struct outputs {
	struct show_options options;
	ARRAY(struct output) list;
	struct profile *profile;
	struct view *view;
	struct histogram *histogram;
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
	return outputs;
}

void outputs_destroy(struct outputs *outputs)
{
	if (!outputs)
		return;
	histogram_destroy(outputs->histogram);
	view_destroy(outputs->view);
	array_for_each(output, &outputs->list)
		output_file_destroy(output->file);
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

static int open_output(struct outputs *outputs, struct destination destination, struct error *error)
{
	struct output output = { destination };
	int result = output_file_open(destination.path, &output.file, error);

	if (result)
		return result;
	array_for_each(earlier, &outputs->list) {
		if (output_file_same(earlier->file, output.file)) {
			output_file_destroy(output.file);
			return 0;
		}
	}
	array_push(&outputs->list, output);
	if (destination.format == &recording_format)
		return fail(error, ENOTSUP, "cannot write %s: %m", destination.path);
	return 0;
}

static struct histogram_keys keys_needed(const struct show_options *options)
{
	struct histogram_keys keys = {
		.threads = options->report.threads,
		.cpus = sort_keys_have(&options->report.sort, SORT_CPU),
	};

	array_for_each(destination, &options->destinations)
		keys.threads |= destination->format->needs_threads;
	return keys;
}

int outputs_open(struct outputs *outputs, struct profile *profile, struct sink **sink,
		 struct error *error)
{
	int result;

	outputs->profile = profile;
	array_for_each(destination, &outputs->options.destinations) {
		result = open_output(outputs, *destination, error);
		if (result)
			return result;
	}
	result = histogram_create(profile, keys_needed(&outputs->options), &outputs->histogram,
				  error);
	return result ?:
			view_open(outputs->view, profile, histogram_sink(outputs->histogram), sink,
				  error);
}

struct job {
	const struct format *format;
	struct report report;
};

static void run_job(FILE *out, int fd, void *context)
{
	struct job *job = context;
	const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM") ?: "dumb";
	struct winsize size;

	if (!ioctl(fd, TIOCGWINSZ, &size)) {
		job->report.columns = size.ws_col;
		job->report.colour = !(no_color && *no_color) && strcmp(terminal, "dumb") != 0;
	}
	job->format->write(out, &job->report);
}

static void say(const char *raw)
{
	auto_array text_buffer line = { 0 };

	text_add_printable(&line, raw);
	fprintf(stderr, "bprof: %s\n", line.items);
}

static void say_last_words(const struct report *report, const char *written)
{
	const struct profile_run *run = &report->profile->run;
	auto_array text_buffer line = { 0 };

	array_for_each(warning, &run->warnings)
		say(profile_string(report->profile, *warning));
	if (report->snapshot && !report->snapshot->entries.count) {
		describe_emptiness(&line, report);
		say(line.items);
		line.count = 0;
	}
	text_format(&line, "%s, ", figure_time(run->end - run->start).text);
	describe_quality(&line, &run->quality);
	text_format(&line, "%s%s", run->quality.lost_records ? "" : ", nothing lost", written);
	say(line.items);
}

static bool passes_function_filters(const struct entry_key *key, void *view)
{
	return view_keeps_stacks(view, key->user, key->kernel);
}

static struct snapshot final_snapshot(struct outputs *outputs)
{
	view_finish(outputs->view);

	struct snapshot snapshot = histogram_snapshot(outputs->histogram, 1);

	snapshot_filter(&snapshot, outputs->profile, passes_function_filters, outputs->view);
	if (outputs->options.kernel_only)
		entries_drop_user_frames(&snapshot.entries);
	if (outputs->options.user_only)
		entries_drop_kernel_frames(&snapshot.entries);
	return snapshot;
}

int outputs_finish(struct outputs *outputs, struct error *error)
{
	const struct profile_run *run = &outputs->profile->run;
	cleanup(snapshot_free) struct snapshot snapshot = final_snapshot(outputs);
	enum view_mode mode = view_mode(outputs->view, run);
	auto_array text_buffer written = { 0 };
	struct report report = {
		.profile = outputs->profile,
		.labeler = labeler_create(outputs->profile, outputs->options.labels),
		.snapshot = &snapshot,
		.options = outputs->options.report,
		.on_cpu = mode != MODE_OFF_CPU,
		.off_cpu = mode != MODE_ON_CPU,
		.two_events = mode == MODE_ON_OFF_CPU,
		.filtered = view_has_filters(outputs->view),
		.duration = view_duration(outputs->view, run),
	};
	int failure = 0;

	array_for_each(output, &outputs->list) {
		struct job job = { output->destination.format, report };
		struct error other;
		/* The caller reports the first failure. */
		int result =
			output_file_write(output->file, run_job, &job, failure ? &other : error);

		if (result && failure)
			say(other.message);
		failure = failure ?: result;
		if (!result && !output_file_in_place(output->file))
			text_format(&written, "%s %s", written.count ? "," : "; wrote",
				    output->destination.path);
	}
	say_last_words(&report, written.items ?: "");
	labeler_destroy(report.labeler);
	return failure;
}
