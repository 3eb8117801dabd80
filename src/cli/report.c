/* bprof report: the stream of a recording or of many, sent to the same outputs as a live run's. */
#include <sys/stat.h>

#include "agent/archive.h"
#include "agent/wall_time.h"
#include "base/clock.h"
#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/progress.h"
#include "cli/recording_input.h"

struct arguments {
	word_list paths;
	struct wall_time at, since, until;
	struct outputs *outputs;
	struct name_sources sources;
};

enum {
	OPTION_AT = 0x900,
	OPTION_SINCE,
	OPTION_UNTIL,
};

static const struct argp_option option_list[] = {
	{ .doc = "When, by the wall clock (03:12, '2027-01-02 03:12:30', '10m ago'):" },
	{ "at", OPTION_AT, "WHEN", 0, "Only that second, minute or day" },
	{ "since", OPTION_SINCE, "WHEN", 0, "From then on" },
	{ "until", OPTION_UNTIL, "WHEN", 0, "Up to then" },
	{ 0 },
};

static bool has_ends(const struct arguments *arguments)
{
	return arguments->since.precision || arguments->until.precision;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;
	struct wall_time *times[] = { &arguments->at, &arguments->since, &arguments->until };
	struct error error;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = arguments->outputs;
		return 0;
	case OPTION_AT ... OPTION_UNTIL:
		if (wall_time_parse(value, clock_read(CLOCK_REALTIME), times[key - OPTION_AT],
				    &error))
			argp_failure(state, EXIT_USAGE, 0, "%s", error.message);
		if (arguments->at.precision && has_ends(arguments))
			argp_failure(state, EXIT_USAGE, 0, "give --at, or --since and --until");
		return 0;
	case ARGP_KEY_ARG:
	case ARGP_KEY_NO_ARGS:
		array_push(&arguments->paths, key == ARGP_KEY_ARG ? value : DEFAULT_RECORDING);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp report_argp = {
	.options = option_list,
	.parser = parse_option,
	.args_doc = "[FILE or FOLDER...]",
	.doc = "Shows any view of a recording, by default " DEFAULT_RECORDING
	       ", or of several as one, such as an agent's folder. It needs no privilege and none "
	       "of the profiled binaries.",
	.children = (const struct argp_child[]){ { &outputs_argp }, { 0 } },
};

static int report_one(const struct arguments *arguments, struct recording **recording,
		      struct error *error)
{
	struct progress_sink progress;
	struct sink *sink = NULL;
	int result = open_named_recording(arguments->paths.items[0], arguments->sources, recording,
					  error);

	result = result ?:
			  outputs_open(arguments->outputs, recording_profile(*recording), &sink,
				       error);
	return result ?:
			recording_play(*recording,
				       progress_sink_init_reading(&progress, sink,
								  recording_profile(*recording)),
				       error);
}

static int choose_time(const struct arguments *arguments, struct archive *archive,
		       struct error *error)
{
	struct range known = archive_span(archive);
	struct range wanted = arguments->at.precision ?
				      wall_time_range(&arguments->at, NULL, known) :
				      wall_time_range(&arguments->since, &arguments->until, known);

	if (wanted.from >= wanted.to)
		return fail(error, EINVAL, "--since must be before --until");

	size_t count = archive_select(archive, wanted);
	const struct profile_run *run = &archive_profile(archive)->run;
	struct range shown = { run->start + run->realtime_offset, run->end + run->realtime_offset };
	auto_free char *when = wall_time_describe(count ? shown : known);

	if (!count)
		return fail(error, ENODATA, "nothing was recorded then; the recordings %s from %s",
			    wanted.from < known.to && known.from < wanted.to ?
				    "have a gap there, and reach" :
				    "reach",
			    when);
	fprintf(stderr, "bprof: %s, from %zu recording%s\n", when, count, count == 1 ? "" : "s");
	return 0;
}

static int report_many(const struct arguments *arguments, struct archive **archive,
		       struct error *error)
{
	struct progress_sink progress;
	struct sink *sink = NULL;
	int result = archive_open(&arguments->paths, archive, error) ?:
			     choose_time(arguments, *archive, error);

	if (result)
		return result;

	struct profile *profile = archive_profile(*archive);

	result = outputs_open(arguments->outputs, profile, &sink, error);
	sink = progress_sink_init_reading(&progress, sink, profile);
	result = result ?: archive_play(*archive, sink, error);
	result = result ?: profile_rename(profile, &arguments->sources, error);
	return result ?: sink->checkpoint(sink, error);
}

static bool is_one_whole_file(const struct arguments *arguments)
{
	struct stat status;

	return arguments->paths.count == 1 && !arguments->at.precision && !has_ends(arguments) &&
	       (stat(arguments->paths.items[0], &status) || !S_ISDIR(status.st_mode));
}

int report_main(int argc, char **argv)
{
	cleanup(recording_close_at) struct recording *recording = NULL;
	struct outputs *outputs = outputs_create();
	struct arguments arguments = { .outputs = outputs };
	struct archive *archive = NULL;
	struct error error;

	argp_parse(&report_argp, argc, argv, 0, NULL, &arguments);
	arguments.sources =
		(struct name_sources){ outputs_symfs(outputs), outputs_kallsyms(outputs) };

	int result = is_one_whole_file(&arguments) ? report_one(&arguments, &recording, &error) :
						     report_many(&arguments, &archive, &error);

	result = result ?: outputs_finish(outputs, &error);
	outputs_destroy(outputs);
	archive_close(archive);
	array_free(&arguments.paths);
	return finish_command(result, &error);
}
