#include "cli/live.h"

#include <sys/epoll.h>
#include <sys/signalfd.h>

#include "base/signals.h"
#include "capture/capture.h"
#include "cli/commands.h"

void live_init(struct live *live, bool on_cpu, bool off_cpu)
{
	*live = (struct live){
		.target.session.capture = { .on_cpu = on_cpu, .off_cpu = off_cpu },
		.profile = profile_create(),
		.launch = NO_LAUNCH,
		.signal_fd = -1,
		.stop_fd = -1,
	};
}

static int catch_signals(struct live *live, struct error *error)
{
	struct epoll_event readable = { .events = EPOLLIN };

	live->signal_fd = ending_signals_catch(error);
	if (live->signal_fd < 0)
		return live->signal_fd;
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

int live_prepare(struct live *live, int argc, char **argv, bool command_output_to_stderr,
		 struct error *error)
{
	struct capture_options *capture = &live->target.session.capture;
	int status = capture_check(capture, error);

	describe(live, argc, argv);
	if (!status && live->target.command)
		status = launch_prepare(&live->launch, live->target.command,
					command_output_to_stderr, error);
	if (target_is_command(&live->target))
		capture->targets.command_pid = live->launch.pid;
	ignore_write_signals();
	status = status ?: nursery_create(&live->nursery, error);
	return status ?: catch_signals(live, error);
}

int live_start(struct live *live, struct error *error)
{
	if (session_start(&live->target.session, live->nursery, live->profile, &live->session,
			  error))
		return EXIT_FAILURE;
	return launch_release(&live->launch, error);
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

int live_capture(struct live *live, struct sink *sink, struct error *error)
{
	struct error later;
	int status;

	do
		status = session_run(live->session, sink, live->stop_fd, error);
	while (status == SESSION_WOKEN && !is_over(live));

	int stopped = session_stop(live->session, status < 0 ? &later : error);

	launch_end(&live->launch);
	return status < 0 ? status : stopped;
}

int live_finish(struct live *live, struct error *error)
{
	return session_finish(live->session, live->signal_fd, error);
}

int live_deinit(struct live *live, int status)
{
	launch_end(&live->launch);
	session_destroy(live->session);
	nursery_destroy(live->nursery);
	profile_destroy(live->profile);
	target_options_free(&live->target);
	close_at(&live->signal_fd);
	close_at(&live->stop_fd);
	return status ?: MAX(live->exit_status, 0);
}
