/* The commands that profile now: oncpu, offcpu, mixed and record. */
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "capture/capture.h"
#include "cli/commands.h"
#include "cli/launch.h"
#include "cli/outputs.h"
#include "cli/progress.h"
#include "cli/recording_commands.h"
#include "cli/target_options.h"

struct live {
	struct target_options target;
	struct outputs *outputs;
	struct profile *profile;
	struct launch launch;
	struct nursery *nursery;
	struct session *session;
	int signal_fd, stop_fd;
	int exit_status; /* the command's */
};

static error_t share_inputs(int key, char *value, struct argp_state *state)
{
	struct live *live = state->input;

	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	state->child_inputs[0] = &live->target;
	state->child_inputs[1] = live->outputs;
	return 0;
}

/* These end the profile and have it written. `stop_fd` also tells of the command's exit. */
static int catch_signals(struct live *live, struct error *error)
{
	struct epoll_event readable = { .events = EPOLLIN };
	struct sigaction hangup;
	sigset_t ending;

	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN) /* as under nohup */
		sigaddset(&ending, SIGHUP);
	sigprocmask(SIG_BLOCK, &ending, NULL);
	live->signal_fd = signalfd(-1, &ending, SFD_CLOEXEC | SFD_NONBLOCK);
	live->stop_fd = epoll_create1(EPOLL_CLOEXEC);
	if (epoll_ctl(live->stop_fd, EPOLL_CTL_ADD, live->signal_fd, &readable) ||
	    (live->launch.pid &&
	     epoll_ctl(live->stop_fd, EPOLL_CTL_ADD, live->launch.pidfd, &readable)))
		return fail(error, EMFILE, "cannot watch for signals: %m; raise `ulimit -n`");
	return 0;
}

static bool take_signals(const struct live *live)
{
	struct signalfd_siginfo signals[3];

	return read(live->signal_fd, signals, sizeof(signals)) > 0;
}

static void describe(struct live *live, int argc, char **argv)
{
	auto_free char *target = target_describe(&live->target);
	auto_free char *command_line = xstrdup(argv[0]);

	for (int i = 1; i < argc; i++) {
		auto_free char *before = command_line;

		command_line = xasprintf("%s %s", before, argv[i]);
	}
	session_describe(&live->target.session, live->profile);
	profile_set_metadata(live->profile, "command line", command_line);
	profile_set_metadata(live->profile, "target", target);
}

/* Forks come first, while there are no threads and nothing of ours to inherit. */
static int prepare(struct live *live, struct sink **sink, struct error *error)
{
	struct session_options *options = &live->target.session;
	int status = capture_check(&options->capture, error);

	if (!status && live->target.command)
		status = launch_prepare(&live->launch, live->target.command,
					outputs_need_clean_stdout(live->outputs), error);
	if (target_is_command(&live->target))
		options->capture.targets.command_pid = live->launch.pid;
	options->live = outputs_are_live(live->outputs);
	options->kallsyms = outputs_kallsyms(live->outputs);
	options->names = (struct namer_options){ outputs_symfs(live->outputs), progress_show };
	ignore_write_signals();
	status = status ?: nursery_create(&live->nursery, error);
	status = status ?: catch_signals(live, error);
	status = status ?: outputs_open(live->outputs, live->profile, sink, error);
	return status ?:
			session_start(options, live->nursery, live->profile, &live->session, error);
}

/* On some kernels the command's pidfd is also readable for a moment when a second thread of it
 * executes. */
static bool is_over(struct live *live)
{
	/* Ctrl-C reaches the command too, so its death by that signal is no failure. */
	if (take_signals(live))
		return true;
	live->exit_status = launch_status(&live->launch);
	return live->exit_status >= 0;
}

/* Whatever fails once capture has begun, what was captured is still written. */
static int capture_and_write(struct live *live, struct sink *sink, struct error *error)
{
	struct progress_sink progress;
	struct error later;
	int status;

	sink = progress_sink_init(&progress, sink, live->profile, live->target.session.duration,
				  !live->target.command);
	do
		status = session_run(live->session, sink, live->stop_fd, error);
	while (status == SESSION_WOKEN && !is_over(live));

	bool failed = status < 0;

	failed |= session_stop(live->session, failed ? &later : error) < 0;
	launch_end(&live->launch);
	failed |= session_finish(live->session, live->signal_fd, failed ? &later : error) < 0;
	progress_show("");
	failed |= outputs_finish(live->outputs, failed ? &later : error) < 0;
	return failed ? EXIT_FAILURE : 0;
}

static int run(struct live *live, struct error *error)
{
	struct sink *sink = NULL;

	if (prepare(live, &sink, error))
		return EXIT_FAILURE;
	return launch_release(&live->launch, error) ?: capture_and_write(live, sink, error);
}

static int live_main(int argc, char **argv, const char *summary, bool on_cpu, bool off_cpu,
		     const char *recording)
{
	const struct argp_child groups[] = { { &target_argp, .group = 1 },
					     { &outputs_argp, .group = 2 },
					     { 0 } };
	const struct argp argp = { NULL, share_inputs, "[-- COMMAND...]", summary, groups };
	struct live live = {
		.target.session.capture = { .on_cpu = on_cpu, .off_cpu = off_cpu },
		.outputs = outputs_create(),
		.profile = profile_create(),
		.launch = NO_LAUNCH,
		.signal_fd = -1,
		.stop_fd = -1,
	};
	struct error error;

	if (recording)
		outputs_record_by_default(live.outputs, recording);
	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &live);
	describe(&live, argc, argv);

	int status = run(&live, &error);

	if (status)
		fprintf(stderr, "%s: %s\n", argv[0], error.message);
	launch_end(&live.launch);
	session_destroy(live.session);
	nursery_destroy(live.nursery);
	outputs_destroy(live.outputs);
	profile_destroy(live.profile);
	target_options_free(&live.target);
	close_at(&live.signal_fd);
	close_at(&live.stop_fd);
	return status ?: MAX(live.exit_status, 0);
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
