/* The commands that profile now and write outputs: oncpu, offcpu, mixed and record. */
#include "cli/commands.h"
#include "cli/live.h"
#include "cli/outputs.h"
#include "cli/progress.h"

struct command {
	struct live live;
	struct outputs *outputs;
};

static error_t share_inputs(int key, char *value, struct argp_state *state)
{
	struct command *command = state->input;

	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	state->child_inputs[0] = &command->live.target;
	state->child_inputs[1] = command->outputs;
	return 0;
}

/* Whatever fails once capture has begun, what was captured is still written. */
static int capture_and_write(struct live *live, struct outputs *outputs, struct sink *sink,
			     struct error *error)
{
	struct progress_sink progress;
	struct error later;

	sink = progress_sink_init(&progress, sink, live->profile, live->target.session.duration,
				  !live->target.command);

	bool failed = live_capture(live, sink, error) < 0;

	failed |= live_finish(live, failed ? &later : error) < 0;
	progress_show("");
	failed |= outputs_finish(outputs, failed ? &later : error) < 0;
	return failed ? EXIT_FAILURE : 0;
}

static int run(struct live *live, struct outputs *outputs, int argc, char **argv,
	       struct error *error)
{
	struct session_options *options = &live->target.session;
	struct sink *sink = NULL;

	options->live = outputs_are_live(outputs);
	options->crowds = outputs_allow_crowds(outputs);
	options->kallsyms = outputs_kallsyms(outputs);
	options->names =
		(struct namer_options){ outputs_symfs(outputs), progress_show,
					.symbols_only = outputs_need_only_symbols(outputs) };
	if (live_prepare(live, argc, argv, outputs_need_clean_stdout(outputs), error) ||
	    outputs_open(outputs, live->profile, &sink, error))
		return EXIT_FAILURE;
	return live_start(live, error) ?: capture_and_write(live, outputs, sink, error);
}

static int live_main(int argc, char **argv, const char *summary, bool on_cpu, bool off_cpu,
		     const char *recording)
{
	const struct argp_child groups[] = { { &target_argp, .group = 1 },
					     { &outputs_argp, .group = 2 },
					     { 0 } };
	const struct argp argp = { NULL, share_inputs, "[-- COMMAND...]", summary, groups };
	struct command command = { .outputs = outputs_create() };
	struct error error;

	live_init(&command.live, on_cpu, off_cpu);
	if (recording)
		outputs_record_by_default(command.outputs, recording);
	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &command);

	int status = run(&command.live, command.outputs, argc, argv, &error);

	if (status)
		fprintf(stderr, "%s: %s\n", argv[0], error.message);
	outputs_destroy(command.outputs);
	return live_deinit(&command.live, status);
}

int oncpu_main(int argc, char **argv)
{
	return live_main(argc, argv, "Shows where threads run.", true, false, NULL);
}

int offcpu_main(int argc, char **argv)
{
	return live_main(argc, argv, "Shows where threads wait, blocked or runnable.", false, true,
			 NULL);
}

int mixed_main(int argc, char **argv)
{
	return live_main(argc, argv, "Shows where threads run and wait, in wall-clock time.", true,
			 true, NULL);
}

int record_main(int argc, char **argv)
{
	return live_main(
		argc, argv,
		"Captures as mixed does and only saves it, by default to " DEFAULT_RECORDING ".",
		true, true, DEFAULT_RECORDING);
}
