#include "cli/show_options.h"

#include <strings.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "cli/commands.h"
#include "cli/output_file.h"

const struct format recording_format = { "recording", ".bprof" };

enum {
	OPTION_JSON = 0x2000,
	OPTION_FORMAT,
	OPTION_SORT,
	OPTION_CALL_GRAPH,
	OPTION_PERCENT_LIMIT,
	OPTION_THREADS,
	OPTION_SYMFS,
	OPTION_KALLSYMS,
	OPTION_SHOW_IP,
	OPTION_NO_INLINE,
	OPTION_NO_DEMANGLE,
	OPTION_SHOW_RUNTIME_FRAMES,
	OPTION_NO_MERGE_METHODS,
	OPTION_PROGUARD_MAPPING,
};

static const struct argp_option option_list[] = {
	{ .doc = "What to show:", .group = 10 },
	{ "folded", 'f', 0, 0, "Folded stacks, in microseconds, for flame graphs" },
	{ "json", OPTION_JSON, 0, 0, "Thread times and functions as JSON" },
	{ "format", OPTION_FORMAT, "NAME", 0, "The format for standard output:" },
	{ "output", 'o', "FILE", 0,
	  "Write a file instead; repeatable. Its ending names the format:" },
	{ "sort", OPTION_SORT, "KEYS", 0,
	  "A table by any of comm, pid, thread, tid, cpu, dso, symbol, line, state and reason" },
	{ "call-graph", OPTION_CALL_GRAPH, "FROM", 0,
	  "The whole call tree, from the caller or the callee, or none" },
	{ "percent-limit", OPTION_PERCENT_LIMIT, "N", 0, "Leave out branches and rows under N %" },
	{ "threads", OPTION_THREADS, 0, 0, "Split stacks by thread" },
	{ "user-only", 'U', 0, 0, "User frames only" },
	{ "kernel-only", 'K', 0, 0, "Kernel frames only" },

	{ .doc = "Names:", .group = 12 },
	{ "symfs", OPTION_SYMFS, "DIR", 0, "Also look for binaries and debug files under DIR" },
	{ "kallsyms", OPTION_KALLSYMS, "FILE", 0, "Take kernel names from FILE" },
	{ "show-ip", OPTION_SHOW_IP, 0, 0, "Show each frame's instruction: main+0x1c" },
	{ "no-inline", OPTION_NO_INLINE, 0, 0, "Do not show inlined functions as frames" },
	{ "no-demangle", OPTION_NO_DEMANGLE, 0, 0, "Show symbols as the linker knows them" },
	{ "show-runtime-frames", OPTION_SHOW_RUNTIME_FRAMES, 0, 0,
	  "Show the JVM's interpreter and call stub as frames" },
	{ "no-merge-methods", OPTION_NO_MERGE_METHODS, 0, 0,
	  "Keep a Java method's interpreted and compiled forms apart" },
	{ "proguard-mapping", OPTION_PROGUARD_MAPPING, "FILE", 0,
	  "Restore Java names from a ProGuard or R8 mapping; repeatable" },
	{ 0 },
};

/* The caller frees it. */
static char *list_formats(const char *lead, bool endings)
{
	text_buffer list = { 0 };

	text_add(&list, lead);
	for (const struct format *format = formats; format->name; format++)
		text_format(&list, " %s,", endings ? format->ending : format->name);
	text_format(&list, " or %s", endings ? recording_format.ending : recording_format.name);
	return list.items;
}

static char *filter_help(int key, const char *text, void *input)
{
	return key == OPTION_FORMAT || key == 'o' ? list_formats(text, key == 'o') : (char *)text;
}

static int choose_format(struct show_options *options, const char *name, struct error *error)
{
	const struct format *format = format_by_name(name);
	auto_free char *choices = list_formats("choose", false);

	if (!strcasecmp(name, recording_format.name) ||
	    !strcasecmp(name, recording_format.ending + 1))
		format = &recording_format;
	if (!format)
		return fail(error, EINVAL, "'%s' is not a format: %s", name, choices);
	if (options->format && options->format != format)
		return fail(error, EINVAL,
			    "standard output takes one format, not both %s and %s: use -o for each",
			    options->format->name, format->name);
	options->format = format;
	return 0;
}

static int parse_call_graph(const char *text, enum call_graph *out, struct error *error)
{
	static const char *const names[] = {
		[CALL_GRAPH_CALLER] = "caller",
		[CALL_GRAPH_CALLEE] = "callee",
		[CALL_GRAPH_NONE] = "none",
	};

	for (*out = CALL_GRAPH_CALLER; *out < COUNT_OF(names); ++*out)
		if (!strcasecmp(text, names[*out]))
			return 0;
	return fail(
		error, EINVAL,
		"--call-graph takes caller, callee or none, not '%s'; stacks are always unwound in full",
		text);
}

static int parse_percent(const char *text, double *out, struct error *error)
{
	char *end;

	*out = strtod(text, &end);
	if (end != text && !end[*end == '%'] && *out >= 0 && *out <= 100)
		return 0;
	return fail(error, EINVAL, "--percent-limit takes a number from 0 to 100, not '%s'", text);
}

static const struct format *format_of_file(const char *path)
{
	return has_ending(path, recording_format.ending) ? &recording_format :
							   format_by_ending(path);
}

static bool is_stream(const char *path)
{
	struct stat status;

	return output_path_descriptor(path) >= 0 ||
	       (!stat(path, &status) && !S_ISREG(status.st_mode));
}

/* A file's ending comes first. A format that was asked for, and that no file has, is printed. */
static int settle_destinations(struct show_options *options, struct error *error)
{
	const struct format *fallback = options->format			   ?:
						options->default_recording ? &recording_format :
									     NULL;
	bool print = options->format || (!options->destinations.count && !fallback);

	if (!options->destinations.count && options->default_recording)
		array_push(&options->destinations,
			   (struct destination){ options->default_recording });
	array_for_each(destination, &options->destinations) {
		destination->format = format_of_file(destination->path) ?: fallback;
		if (!destination->format && is_stream(destination->path))
			destination->format = formats;
		if (!destination->format) {
			auto_free char *choices = list_formats("end it in", true);

			return fail(error, EINVAL, "'%s' names no format: %s, or give --format",
				    destination->path, choices);
		}
		print &= destination->format != options->format;
	}
	if (print)
		array_push(&options->destinations,
			   (struct destination){ "-", options->format ?: formats });
	return 0;
}

static int take_option(struct show_options *options, int key, char *value, struct error *error)
{
	switch (key) {
	case 'f':
		return choose_format(options, "folded", error);
	case OPTION_JSON:
		return choose_format(options, "json", error);
	case OPTION_FORMAT:
		return choose_format(options, value, error);
	case 'o':
		array_push(&options->destinations, (struct destination){ value });
		return *value ? 0 : fail(error, EINVAL, "-o needs a file name");
	case OPTION_SORT:
		return sort_keys_parse(value, &options->report.sort, error);
	case OPTION_CALL_GRAPH:
		return parse_call_graph(value, &options->report.call_graph, error);
	case OPTION_PERCENT_LIMIT:
		options->report.has_percent_limit = true;
		return parse_percent(value, &options->report.percent_limit, error);
	case OPTION_THREADS:
		options->report.threads = true;
		return 0;
	case 'U':
		options->user_only = true;
		return 0;
	case 'K':
		options->kernel_only = true;
		return 0;
	case OPTION_SYMFS:
		options->symfs = value;
		return 0;
	case OPTION_KALLSYMS:
		options->kallsyms = value;
		return 0;
	case OPTION_SHOW_IP:
		options->labels.show_ip = true;
		return 0;
	case OPTION_NO_INLINE:
		options->labels.no_inline = true;
		return 0;
	case OPTION_NO_DEMANGLE:
		options->labels.no_demangle = true;
		return 0;
	case OPTION_SHOW_RUNTIME_FRAMES:
		options->labels.show_runtime_frames = true;
		return 0;
	case OPTION_NO_MERGE_METHODS:
		options->labels.no_merge_methods = true;
		return 0;
	case OPTION_PROGUARD_MAPPING:
		return proguard_add_file(&options->labels.proguard, value, error);
	case ARGP_KEY_END:
		if (options->user_only && options->kernel_only)
			return fail(
				error, EINVAL,
				"-U and -K together leave no frames: give neither for both kinds");
		return settle_destinations(options, error);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct error error;
	int result = take_option(state->input, key, value, &error);

	if (result < 0)
		argp_failure(state, EXIT_USAGE, 0, "%s", error.message);
	return abs(result);
}

const struct argp show_argp = { option_list, parse_option, .help_filter = filter_help };

void show_options_free(struct show_options *options)
{
	array_free(&options->destinations);
	proguard_free(&options->labels.proguard);
}

void fit_to_terminal(struct report *report, int fd)
{
	struct winsize size;

	if (ioctl(fd, TIOCGWINSZ, &size))
		return;
	report->columns = size.ws_col;
	report->colour = !*(getenv("NO_COLOR") ?: "") && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

void pick_show_options(struct picked_options *picked, const char *const *names)
{
	size_t count = 1;

	*picked = (struct picked_options){ { picked->list, show_argp.parser },
					   { { .doc = "Frames and names:" } } };
	for (; *names && count <= MOST_PICKED_OPTIONS; names++)
		for (const struct argp_option *option = option_list; option->key || option->doc;
		     option++)
			if (option->name && !strcmp(option->name, *names))
				picked->list[count++] = *option;
}
