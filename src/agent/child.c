#include "agent/child.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/cursor.h"

#define CHILD_CHANNEL 3

int note_send(int channel, struct note note, int fd)
{
	return channel_send(channel, &note, sizeof(note), fd, 0);
}

int note_receive(int channel, struct note *note, int *fd, struct error *error)
{
	auto_array byte_array message = { 0 };

	if (channel_receive(channel, &message, fd, NEVER))
		return fail(error, EPIPE, "one of the agent's processes was killed or crashed");

	struct cursor cursor = cursor_over(message.items, message.count);

	cursor_read(&cursor, note, sizeof(*note));
	if (note->kind == NOTE_FAILED)
		return fail(error, ECANCELED, "%s", cursor_string(&cursor));
	return 0;
}

static _Noreturn void become_child(const char *name, child_main *run, const void *context,
				   int channel)
{
	struct {
		struct note note;
		struct error error;
	} failure = { { NOTE_FAILED } };

	prctl(PR_SET_NAME, name);
	dup2(channel, CHILD_CHANNEL);
	closefrom(CHILD_CHANNEL + 1);

	int status = run(CHILD_CHANNEL, context, &failure.error);

	if (status)
		channel_send(CHILD_CHANNEL, &failure, sizeof(failure), -1, NEVER);
	_exit(status ? EXIT_FAILURE : EXIT_SUCCESS);
}

int child_start(const char *name, child_main *run, const void *context, struct child *out,
		struct error *error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		return fail(error, errno, "cannot start a process: %m");

	auto_close int ours = ends[0], theirs = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return fail(error, errno, "cannot start a process: %m");
	if (!pid)
		become_child(name, run, context, theirs);
	*out = (struct child){ pid, take_fd(&ours) };
	return 0;
}

void child_stop(struct child *child)
{
	if (!child->pid)
		return;
	kill(child->pid, SIGKILL);
	close(child->channel);
	*child = (struct child){ 0 };
}
