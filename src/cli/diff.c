/* bprof diff: what changed between two recordings. */
#include "diff/diff.h"

#include <strings.h>

#include "base/parse.h"
#include "cli/commands.h"
#include "cli/output_file.h"
#include "cli/recording_input.h"
#include "cli/view_options.h"
#include "report/report.h"

enum {
	OPTION_JSON = 0x100,
	OPTION_FORMAT,
	OPTION_SHARE,
	OPTION_LIMIT,
	OPTION_SYMFS,
	OPTION_NO_INLINE,
	OPTION_NO_DEMANGLE,
};

struct output {
	const char *path;
	const struct format *format;
	struct output_file *file;
};

struct job {
	const struct format *format;
	const struct diff *diff;
	size_t limit;
};

struct arguments {
	const char *paths[2];
	struct view *view;
	struct side_options sides;
	struct name_sources sources;
	const struct format *format; /* that was asked for */
	ARRAY(struct output) outputs;
	bool by_share;
	u64 limit;
};

static const struct argp_option options[] = {
	{ "folded", 'f', 0, 0, "Stacks with their old and new microseconds, for flamegraph.pl" },
	{ "json", OPTION_JSON, 0, 0, "Every function and stack as JSON" },
	{ "format", OPTION_FORMAT, "NAME", 0, "text, folded, json, or html for a flame graph" },
	{ "output", 'o', "FILE", 0,
	  "Write a .txt, .folded, .json or .html file instead; repeatable" },
	{ "share", OPTION_SHARE, 0, 0,
	  "Go by share of the whole, not time: for runs that did different amounts of work" },
	{ "limit", OPTION_LIMIT, "N", 0, "The most rows in a table; 15 by default" },
	{ "user-only", 'U', 0, 0, "Compare user frames only" },
	{ "kernel-only", 'K', 0, 0, "Compare kernel frames only" },
	{ "symfs", OPTION_SYMFS, "DIR", 0, "Look under DIR for either build's binaries" },
	{ "no-inline", OPTION_NO_INLINE, 0, 0, "Leave inlined functions out" },
	{ "no-demangle", OPTION_NO_DEMANGLE, 0, 0, "Compare symbols as the linker knows them" },
	{ 0 },
};

static bool can_compare_in(const struct format *format)
{
	return format && (format->write == write_text || format->write == write_folded ||
			  format->write == write_json || format->write == write_html);
}

static void choose_format(struct arguments *arguments, const char *name, struct argp_state *state)
{
	const struct format *format = format_by_name(name);

	if (!can_compare_in(format))
		argp_error(state, "'%s' is not a format of diff: choose text, folded, json or html",
			   name);
	else if (arguments->format && arguments->format != format)
		argp_error(state, "give %s or %s, not both", arguments->format->name, format->name);
	arguments->format = format;
}

/* A file's ending comes first. A format that was asked for, and that no file has, is printed. */
static void settle_outputs(struct arguments *arguments, struct argp_state *state)
{
	bool print = arguments->format || !arguments->outputs.count;

	array_for_each(output, &arguments->outputs) {
		output->format = format_by_ending(output->path) ?: arguments->format;
		if (!output->format && output_path_descriptor(output->path) >= 0)
			output->format = formats;
		if (!can_compare_in(output->format) ||
		    !strcasecmp(strrchr(output->path, '.') ?: "", ".bprof"))
			argp_error(state, "end '%s' in .txt, .folded, .json or .html",
				   output->path);
		print &= output->format != arguments->format;
	}
	if (print)
		array_push(&arguments->outputs,
			   (struct output){ "-", arguments->format ?: formats });
}

static void check_arguments(const struct arguments *arguments, struct argp_state *state)
{
	if (state->arg_num != 2)
		argp_error(state, "give two recordings, the old and the new");
	if (arguments->sides.user_only && arguments->sides.kernel_only)
		argp_error(state, "give -U or -K, not both");
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;
	struct error error;
	bool *flag = NULL;

	switch (key) {
	case 'f':
	case OPTION_JSON:
	case OPTION_FORMAT:
		choose_format(arguments, value ?: key == 'f' ? "folded" : "json", state);
		break;
	case 'o':
		array_push(&arguments->outputs, (struct output){ value });
		break;
	case OPTION_SHARE:
		flag = &arguments->by_share;
		break;
	case 'U':
		flag = &arguments->sides.user_only;
		break;
	case 'K':
		flag = &arguments->sides.kernel_only;
		break;
	case OPTION_NO_INLINE:
		flag = &arguments->sides.labels.no_inline;
		break;
	case OPTION_NO_DEMANGLE:
		flag = &arguments->sides.labels.no_demangle;
		break;
	case OPTION_SYMFS:
		arguments->sources.symfs = value;
		break;
	case OPTION_LIMIT:
		if (parse_number(value, 1, UINT32_MAX, &arguments->limit, &error))
			argp_failure(state, EXIT_USAGE, 0, "--limit: %s", error.message);
		break;
	case ARGP_KEY_INIT:
		state->child_inputs[0] = arguments->view;
		break;
	case ARGP_KEY_ARG:
		arguments->paths[state->arg_num > 0] = value;
		break;
	case ARGP_KEY_END:
		check_arguments(arguments, state);
		settle_outputs(arguments, state);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	if (flag)
		*flag = true;
	return 0;
}

static const struct argp diff_argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "OLD NEW",
	.doc = "Ranks functions and stacks by how they changed between two recordings, which may be "
	       "of different builds. Filters apply to both.",
	.children = (const struct argp_child[]){ { &view_argp }, { 0 } },
};

/* Where one has more than the other, only what both have can be compared. */
static int agree_on_mode(const struct arguments *arguments, struct recording *recordings[2],
			 struct error *error)
{
	enum view_mode before =
		view_mode(arguments->view, &recording_profile(recordings[OLD])->run);
	enum view_mode after = view_mode(arguments->view, &recording_profile(recordings[NEW])->run);

	if (before != after && before != MODE_MIXED && after != MODE_MIXED)
		return fail(error, EINVAL, "%s is %s and %s is %s; record both in the same way",
			    arguments->paths[OLD], mode_name(before), arguments->paths[NEW],
			    mode_name(after));
	if (before != after)
		fprintf(stderr, "bprof: comparing %s time, which is all that both have\n",
			mode_name(MIN(before, after)));
	return view_set(arguments->view, "mode", mode_name(MIN(before, after)), error);
}

static int load_sides(const struct arguments *arguments, struct recording *recordings[2],
		      struct diff_side sides[2], struct error *error)
{
	int result = 0;

	for (int side = OLD; side <= NEW && !result; side++)
		result = open_named_recording(arguments->paths[side], arguments->sources,
					      &recordings[side], error);
	result = result ?: agree_on_mode(arguments, recordings, error);
	for (int side = OLD; side <= NEW && !result; side++) {
		const char *path = arguments->paths[side];

		print_recording_warnings(path, recording_profile(recordings[side]));
		result = side_load(&sides[side], recordings[side], arguments->view,
				   &arguments->sides, error);
		if (result == -ENOTSUP)
			error_set(error, "%s: %s", path, error->message);
	}
	return result;
}

static int open_outputs(struct arguments *arguments, struct error *error)
{
	int result = 0;

	array_for_each(output, &arguments->outputs)
		result = result ?: output_file_open(output->path, &output->file, error);
	return result;
}

static void write_output(FILE *out, int fd, void *context)
{
	const struct job *job = context;

	if (job->format->write == write_folded)
		diff_write_folded(out, job->diff);
	else if (job->format->write == write_json)
		diff_write_json(out, job->diff);
	else if (job->format->write == write_html)
		diff_write_html(out, job->diff);
	else
		diff_write_text(out, job->diff, job->limit);
}

static int write_diff(struct arguments *arguments, struct diff_side sides[2], struct error *error)
{
	cleanup(diff_deinit) struct diff diff;
	bool every_stack = false;
	int result = 0;

	array_for_each(output, &arguments->outputs)
		every_stack |= output->format->write != write_text;
	diff_init(&diff, sides, arguments->by_share, every_stack);
	memcpy(diff.files, arguments->paths, sizeof(diff.files));
	if (!diff.total[OLD] || !diff.total[NEW])
		fprintf(stderr, "bprof: the %s recording has no samples in this mode and filters\n",
			diff.total[OLD] ? "new" : "old");
	array_for_each(output, &arguments->outputs) {
		struct job job = { output->format, &diff, arguments->limit };

		result = output_file_write(output->file, write_output, &job, error) ?: result;
	}
	return result;
}

int diff_main(int argc, char **argv)
{
	struct arguments arguments = { .view = view_create(), .limit = 15 };
	struct recording *recordings[2] = { 0 };
	struct diff_side sides[2] = { 0 };
	struct error error;

	argp_parse(&diff_argp, argc, argv, 0, NULL, &arguments);

	int result = open_outputs(&arguments, &error)			       ?:
			     load_sides(&arguments, recordings, sides, &error) ?:
			     write_diff(&arguments, sides, &error);

	int status = finish_command(result, &error);

	array_for_each(output, &arguments.outputs)
		output_file_destroy(output->file);
	array_free(&arguments.outputs);
	view_destroy(arguments.view);
	for (int side = OLD; side <= NEW; side++) {
		side_free(&sides[side]);
		recording_close(recordings[side]);
	}
	return status;
}
