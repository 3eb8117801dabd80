/* bprof top: a live profile or a recording, in the terminal. */
#include "top/top.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/live.h"
#include "cli/output_file.h"
#include "cli/progress.h"
#include "cli/recording_input.h"
#include "cli/show_options.h"
#include "cli/top_aside.h"
#include "cli/view_options.h"
#include "report/quality.h"
#include "top/terminal.h"

#define DEFAULT_HALF_LIFE (3 * SECOND)
#define PARTING_LINES 20

enum {
	OPTION_CUMULATIVE = 0x3000,
	OPTION_HALF_LIFE,
	OPTION_NO_WAITS,
};

struct top {
	const char *path; /* of a recording, or NULL */
	struct live live;
	struct view *view;
	struct show_options show;
	bool cumulative;
	u64 half_life; /* 0 unless it was given */

	struct feed *feed;
	struct browser *browser;
	sigset_t signals;
	/* From the terminal's thread. */
	int status;
	struct error error;
	bool was_quit;
};

static const struct argp_option option_list[] = {
	{ .doc = "The live view:", .group = 2 },
	{ "cumulative", OPTION_CUMULATIVE, NULL, 0,
	  "Add up everything, as is the default for a command, instead of letting it decay" },
	{ "half-life", OPTION_HALF_LIFE, "TIME", 0, "Halve what is this much older (default 3s)" },
	{ "no-waits", OPTION_NO_WAITS, NULL, 0,
	  "Capture running time only, which costs context switches nothing" },
	{ 0 },
};

static bool has_target(const struct target_options *target)
{
	const struct targets *targets = &target->session.capture.targets;

	return targets_by_id(targets) || targets_by_trait(targets) || target_is_command(target);
}

static bool has_live_options(const struct top *top)
{
	const struct target_options *target = &top->live.target;
	const struct capture_options *capture = &target->session.capture;

	return has_target(target) || target->all || target->command ||
	       capture->targets.cpus.count || target->session.duration != NEVER ||
	       capture->wakers || capture->every_wait || !capture->off_cpu || top->half_life;
}

/* A word before any -- is a recording. A number is left for target_argp to explain. */
static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct top *top = state->input;
	struct error error;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &top->live.target;
		state->child_inputs[1] = top->view;
		state->child_inputs[2] = &top->show;
		return 0;
	case OPTION_CUMULATIVE:
		top->cumulative = true;
		return 0;
	case OPTION_HALF_LIFE:
		if (parse_duration(value, &top->half_life, &error) || top->half_life < SECOND)
			argp_failure(state, EXIT_USAGE, 0,
				     "--half-life takes a time of at least 1s");
		return 0;
	case OPTION_NO_WAITS:
		top->live.target.session.capture.off_cpu = false;
		return 0;
	case ARGP_KEY_ARG:
		if ((state->quoted && state->next > state->quoted) ||
		    (!value[strspn(value, "0123456789")] && access(value, F_OK)))
			return ARGP_ERR_UNKNOWN;
		if (top->path)
			argp_failure(state, EXIT_USAGE, 0,
				     "give one recording, or put -- before a command");
		top->path = value;
		return 0;
	case ARGP_KEY_END:
		if (top->path && has_live_options(top))
			argp_failure(
				state, EXIT_USAGE, 0,
				"'%s' is taken for a recording, which needs no target: narrow it with --include-pid or --time, or put -- before a command",
				top->path);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

struct bytes {
	const char *start;
	size_t size;
};

static void write_bytes(FILE *out, int fd, void *context)
{
	const struct bytes *bytes = context;

	fwrite(bytes->start, 1, bytes->size, out);
}

/* A FIFO would hold up the screen, and the terminal would be drawn over. */
static int save(const char *path, const char *start, size_t size, struct error *error)
{
	struct output_file *file = NULL;
	struct stat found;

	if (output_path_descriptor(path) >= 0 || (!stat(path, &found) && !S_ISREG(found.st_mode)))
		return fail(error, EINVAL, "%s is not a regular file", path);

	int status =
		output_file_open(path, &file, error) ?:
			output_file_write(file, write_bytes, &(struct bytes){ start, size }, error);

	output_file_destroy(file);
	return status;
}

/* The mode is only how the view starts, so the stream goes through with all that it has. */
static int open_browser(struct top *top, const struct profile *profile, struct sink **sink,
			struct error *error)
{
	const struct profile_run *run = &profile->run;
	/* Most of a whole machine's time is that of daemons with nothing to do. */
	struct profile_run usual = { .on_cpu = run->on_cpu,
				     .off_cpu = run->off_cpu &&
						(top->path || has_target(&top->live.target)) };
	struct browser_options options = {
		.target = profile_metadata(profile, "target"),
		.file = top->path,
		.on_cpu = run->on_cpu,
		.off_cpu = run->off_cpu,
		.filtered = view_has_filters(top->view),
		.labels = top->show.labels,
		.mode = view_mode(top->view, &usual),
		.frames = top->show.user_only	? FRAMES_USER :
			  top->show.kernel_only ? FRAMES_KERNEL :
						  FRAMES_BRIEF,
		.each_thread = top->show.report.threads,
		.cumulative = top->cumulative ||
			      (target_is_command(&top->live.target) && !top->half_life),
		.half_life = top->half_life ?: DEFAULT_HALF_LIFE,
		.save = save,
	};
	int status = view_check(top->view, run, error);

	if (!status && run->on_cpu && run->off_cpu)
		status = view_set(top->view, "mode", mode_name(MODE_MIXED), error);
	status = status ?: feed_create(profile, top->view, &top->feed, sink, error);
	if (!status)
		top->browser = browser_create(profile, top->feed, &options);
	return status;
}

static void close_browser(struct top *top)
{
	browser_destroy(top->browser);
	feed_destroy(top->feed);
}

static int browse_recording(struct top *top, struct error *error)
{
	cleanup(recording_close_at) struct recording *recording = NULL;
	struct name_sources sources = { top->show.symfs, top->show.kallsyms };
	struct sink *sink = NULL;

	if (access(top->path, F_OK) && !strchr(top->path, '.'))
		return fail(error, ENOENT,
			    "there is no recording %s; to run a command, put -- before it",
			    top->path);

	progress_show("Reading the recording");

	int status = open_named_recording(top->path, sources, &recording, error);

	if (status)
		return status;

	const struct profile *profile = recording_profile(recording);

	view_join_waits(top->view);
	status = open_browser(top, profile, &sink, error) ?: recording_play(recording, sink, error);
	progress_show("");
	if (!status) {
		feed_end(top->feed);
		if (profile->run.warnings.count)
			text_add_printable(&top->browser->notice,
					   profile_string(profile, profile->run.warnings.items[0]));
		ignore_write_signals();
		top->signals = top_block_signals();
		status = top_run(top->browser, &top->signals, error);
		print_recording_warnings(top->path, profile);
	}
	close_browser(top);
	return status;
}

/* Quitting ends the profile as a signal does. */
static void *run_terminal(void *context)
{
	struct top *top = context;

	pthread_setname_np(pthread_self(), "bprof-screen");
	top->status = top_run(top->browser, &top->signals, &top->error);
	top->was_quit = !feed_has_ended(top->feed);
	if (top->was_quit)
		kill(getpid(), SIGTERM);
	return NULL;
}

/* The screen is gone, so what it last showed is printed, unless the user has seen enough. */
static void say_last_words(struct top *top)
{
	const struct profile *profile = top->live.profile;
	auto_array text_buffer line = { 0 };

	if (!top->was_quit) {
		top->browser->paused = false;
		browser_update(top->browser);
		browser_write(top->browser, stdout, PARTING_LINES);
		fflush(stdout);
	}
	print_recording_warnings("warning", profile);
	describe_quality(&line, &profile->run.quality);
	say_format("%s, %s%s", figure_time(profile->run.end - profile->run.start).text, line.items,
		   profile->run.quality.lost_records ? "" : ", nothing lost");
}

static int capture_and_show(struct top *top, struct sink *sink, struct aside *aside,
			    struct error *error)
{
	pthread_t terminal;
	int status = -pthread_create(&terminal, NULL, run_terminal, top);

	if (status)
		return fail(error, -status, "cannot start the screen's thread: %m");
	status = live_capture(&top->live, sink, error);
	feed_end(top->feed);
	pthread_join(terminal, NULL);
	aside_end(aside);
	if (!status && !top->was_quit)
		status = live_finish(&top->live, error);
	say_last_words(top);
	if (top->status)
		*error = top->error;
	return top->status ?: status;
}

/* Returns 0, a negative errno, or the status of a command that cannot run. */
static int watch(struct top *top, int argc, char **argv, struct error *error)
{
	struct session_options *options = &top->live.target.session;
	cleanup(aside_end) struct aside aside = NO_ASIDE;
	struct sink *sink = NULL;
	int status = top->live.target.command ? aside_divert(&aside, error) : 0;

	options->live = true;
	options->crowds = !top->show.report.threads && !view_has_filters(top->view);
	options->kallsyms = top->show.kallsyms;
	options->names.symfs = top->show.symfs;
	status = status ?: live_prepare(&top->live, argc, argv, false, error);
	aside_restore(&aside);
	top->signals = top_block_signals();
	status = status ?: open_browser(top, top->live.profile, &sink, error);
	status = status ?: live_start(&top->live, error);
	status = status ?: capture_and_show(top, sink, &aside, error);
	close_browser(top);
	return status;
}

int top_main(int argc, char **argv)
{
	struct picked_options frames;
	const struct argp_child groups[] = { { &target_argp, .group = 1 },
					     { &view_argp, .group = 3 },
					     { &frames.argp, .group = 4 },
					     { 0 } };
	const struct argp argp = {
		option_list,
		parse_option,
		"[-- COMMAND...]\nFILE",
		"Shows a live profile in the terminal, or browses a recording. ? lists the keys.",
		groups,
	};
	struct top top = { .view = view_create() };
	struct error error;

	pick_show_options(&frames,
			  (const char *[]){ "threads", "user-only", "kernel-only", "symfs",
					    "kallsyms", "show-ip", "no-inline", "no-demangle",
					    "show-runtime-frames", "no-merge-methods",
					    "proguard-mapping", NULL });
	view_restore_names(top.view, &top.show.labels.proguard);
	live_init(&top.live, true, true);
	top.live.target.session.capture.unhurried = true;
	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &top);

	int status = terminal_check(&error) ?:
			     top.path	    ? browse_recording(&top, &error) :
					      watch(&top, argc, argv, &error);

	if (status) {
		progress_show("");
		finish_command(status, &error);
	}
	view_destroy(top.view);
	show_options_free(&top.show);
	return live_deinit(&top.live, status < 0 ? EXIT_FAILURE : status);
}
