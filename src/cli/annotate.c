/* bprof annotate: a function of a recording, by source line and by instruction. */
#include "annotate/annotate.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/recording_input.h"
#include "cli/show_options.h"
#include "cli/view_options.h"
#include "top/feed.h"

enum {
	OPTION_SOURCE = 0x3100,
	OPTION_FULL,
};

struct arguments {
	const char *path;
	struct view *view;
	struct show_options show;
	struct annotate_options annotate;
};

static const struct argp_option option_list[] = {
	{ "source", OPTION_SOURCE, "DIR", 0, "Look for source files under DIR first" },
	{ "full", OPTION_FULL, NULL, 0, "Leave out no line, instruction or inlined copy" },
	{ 0 },
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;
	struct annotate_options *options = &arguments->annotate;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = arguments->view;
		state->child_inputs[1] = &arguments->show;
		return 0;
	case OPTION_SOURCE:
		if (access(value, X_OK))
			argp_failure(state, EXIT_USAGE, errno,
				     "--source: cannot use the folder '%s'", value);
		options->source_folder = value;
		return 0;
	case OPTION_FULL:
		options->full = true;
		return 0;
	case ARGP_KEY_ARG:
		if (options->function)
			return parse_recording_path(key, value, state, &arguments->path);
		options->function = value;
		return 0;
	case ARGP_KEY_END:
		if (!options->function || !*options->function ||
		    (!arguments->path && has_ending(options->function, recording_format.ending)))
			argp_failure(state, EXIT_USAGE, 0,
				     "name a function first; `bprof report` lists them");
		arguments->path = arguments->path ?: DEFAULT_RECORDING;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void find_users(const char *path, user_list *users)
{
	struct identity sudo_user;
	struct stat file;

	array_push(users, stat(path, &file) ? IDENTITY_NOBODY.uid : file.st_uid);
	if (!lstat(path, &file))
		array_push(users, file.st_uid);
	if (sudo_identity(&sudo_user))
		array_push(users, sudo_user.uid);
}

/* The engine's thread is gone on return. */
static int add_up(struct recording *recording, struct view *view, struct window *out,
		  struct error *error)
{
	struct feed *feed = NULL;
	struct sink *sink = NULL;
	int status = feed_create(recording_profile(recording), view, &feed, &sink, error) ?:
			     recording_play(recording, sink, error);

	if (!status) {
		feed_end(feed);
		*out = feed_take(feed, NEVER);
	}
	feed_destroy(feed);
	return status;
}

static int run(struct arguments *arguments, struct error *error)
{
	cleanup(recording_close_at) struct recording *recording = NULL;
	cleanup(window_free) struct window window = { 0 };
	struct name_sources sources = { arguments->show.symfs, arguments->show.kallsyms };

	find_users(arguments->path, &arguments->annotate.users);
	progress_show("Reading the recording");

	int status = open_named_recording(arguments->path, sources, &recording, error) ?:
			     add_up(recording, arguments->view, &window, error);

	progress_show("");
	if (status)
		return status;

	const struct profile *profile = recording_profile(recording);
	struct report report = {
		.profile = profile,
		.labeler = labeler_create(profile, arguments->show.labels),
		.snapshot = &window.snapshot,
		.options = arguments->show.report,
		.filtered = view_has_filters(arguments->view),
	};

	fit_to_terminal(&report, STDOUT_FILENO);
	report.labeler->names_are_final = true;
	arguments->annotate.symfs = sources.symfs;
	ignore_write_signals();
	print_recording_warnings(arguments->path, profile);
	status = annotate(stdout, &report, &arguments->annotate, error);
	labeler_destroy(report.labeler);
	return status;
}

int annotate_main(int argc, char **argv)
{
	struct picked_options names;
	const struct argp_child groups[] = { { &view_argp, .group = 1 },
					     { &names.argp, .group = 2 },
					     { 0 } };
	const struct argp argp = {
		option_list,
		parse_option,
		"FUNCTION [FILE]",
		"Shows a function's time by source line and by instruction, from a recording, by default " DEFAULT_RECORDING
		".",
		groups,
	};
	struct arguments arguments = { .view = view_create() };
	struct error error;

	pick_show_options(&names, (const char *[]){ "percent-limit", "symfs", "kallsyms",
						    "no-inline", NULL });
	argp_parse(&argp, argc, argv, 0, NULL, &arguments);

	int status = run(&arguments, &error);

	view_destroy(arguments.view);
	show_options_free(&arguments.show);
	array_free(&arguments.annotate.users);
	return finish_command(status, &error);
}
