/* bprof report: a recording's stream, sent to the same outputs as a live run's. */
#include "cli/outputs.h"
#include "cli/recording_commands.h"
#include "cli/recording_input.h"

struct arguments {
	const char *path;
	struct outputs *outputs;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = arguments->outputs;
	return parse_recording_path(key, value, state, &arguments->path);
}

static const struct argp report_argp = {
	.parser = parse_option,
	.args_doc = "[FILE]",
	.doc = "Shows any view of a recording, by default " DEFAULT_RECORDING
	       ". It needs no privilege and none of the profiled binaries.",
	.children = (const struct argp_child[]){ { &outputs_argp }, { 0 } },
};

int report_main(int argc, char **argv)
{
	cleanup(recording_close_at) struct recording *recording = NULL;
	struct outputs *outputs = outputs_create();
	struct arguments arguments = { .outputs = outputs };
	struct error error;
	struct sink *sink;

	argp_parse(&report_argp, argc, argv, 0, NULL, &arguments);

	struct name_sources sources = { outputs_symfs(outputs), outputs_kallsyms(outputs) };
	int result = open_named_recording(arguments.path, sources, &recording, &error);

	if (!result)
		result = outputs_open(outputs, recording_profile(recording), &sink, &error);
	if (!result)
		result = recording_play(recording, sink, &error);
	if (!result)
		result = outputs_finish(outputs, &error);
	outputs_destroy(outputs);
	return finish_command(result, &error);
}
