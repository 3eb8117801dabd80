#include "base/signals.h"

#include <signal.h>
#include <sys/signalfd.h>

int ending_signals_catch(struct error *error)
{
	struct sigaction hangup;
	sigset_t ending;

	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&ending, SIGHUP);
	sigprocmask(SIG_BLOCK, &ending, NULL);

	int fd = signalfd(-1, &ending, SFD_CLOEXEC | SFD_NONBLOCK);

	return fd < 0 ? fail(error, errno, "cannot watch for signals: %m; raise `ulimit -n`") : fd;
}
