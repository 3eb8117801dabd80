#include "cli/launch.h"

#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define GRACE_MS 1000

static _Noreturn void await_release(int line, char **argv, bool stdout_to_stderr)
{
	char go;

	if (TEMP_FAILURE_RETRY(read(line, &go, 1)) != 1)
		_exit(EXIT_FAILURE);
	if (stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	execvp(argv[0], argv);
	send(line, &errno, sizeof(errno), MSG_NOSIGNAL);
	_exit(EXIT_FAILURE);
}

int launch_prepare(struct launch *launch, char **argv, bool stdout_to_stderr, struct error *error)
{
	int ends[2];
	pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ?: fork();

	if (pid < 0)
		return fail(error, errno, "cannot start %s: %m", argv[0]);
	close(ends[!!pid]);
	if (!pid)
		await_release(ends[1], argv, stdout_to_stderr);
	signal(SIGCHLD, SIG_DFL); /* if the caller ignored it, the status would be thrown away */
	*launch = (struct launch){ pid, pidfd_open(pid, 0), ends[0], argv[0] };
	return launch->pidfd < 0 ? fail(error, errno, "cannot watch %s: %m", argv[0]) : 0;
}

int launch_release(struct launch *launch, struct error *error)
{
	int why = 0;

	if (!launch->pid)
		return 0;
	send(launch->line, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(read(launch->line, &why, sizeof(why))) <= 0)
		return 0;
	if (why == ENOENT) {
		error_set(
			error,
			"cannot run %s: no such command; check its name and PATH, which sudo resets",
			launch->name);
		return 127;
	}
	error_set(error, "cannot run %s: %s; check that it is an executable program", launch->name,
		  strerror(why));
	return 126;
}

int launch_status(struct launch *launch)
{
	int status;

	if (!launch->pid || waitpid(launch->pid, &status, WNOHANG) <= 0)
		return -1;
	launch->pid = 0;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void launch_end(struct launch *launch)
{
	close_at(&launch->line);
	if (launch->pid) {
		/* It gets a moment, so that its last words come before the report. */
		kill(launch->pid, SIGTERM);
		poll(&(struct pollfd){ launch->pidfd, POLLIN }, 1, GRACE_MS);
		launch_status(launch);
	}
	close_at(&launch->pidfd);
	launch->pid = 0;
}
