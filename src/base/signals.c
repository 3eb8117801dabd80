#include "base/signals.h"

#include <signal.h>
#include <sys/signalfd.h>

static sigset_t ending_signals(void)
{
	struct sigaction hangup;
	sigset_t ending;

	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&ending, SIGHUP);
	return ending;
}

int ending_signals_catch(struct error *error)
{
	sigset_t ending = ending_signals();

	sigprocmask(SIG_BLOCK, &ending, NULL);

	int fd = signalfd(-1, &ending, SFD_CLOEXEC | SFD_NONBLOCK);

	return fd < 0 ? fail(error, errno, "cannot watch for signals: %m; raise `ulimit -n`") : fd;
}

bool ending_signal_is_pending(void)
{
	sigset_t ending = ending_signals(), pending;

	sigpending(&pending);
	sigandset(&pending, &pending, &ending);
	return !sigisemptyset(&pending);
}

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int code = pthread_create(thread, NULL, run, argument);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!code && name)
		pthread_setname_np(*thread, name);
	return -code;
}
