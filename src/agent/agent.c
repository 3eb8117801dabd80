#include "agent/agent.h"

#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "agent/pusher.h"
#include "agent/stretch.h"
#include "base/signals.h"
#include "capture/host.h"

#define LEAST_LEAD (250 * MILLISECOND)
#define LONGEST_PAUSE (60 * SECOND)
#define STOP_PATIENCE (20 * SECOND)

/* A stretch passes through the first three. */
enum role {
	NEXT,
	CURRENT,
	RETIRING,
	PUSHER,
	ROLE_COUNT,
};

struct agent {
	const struct agent_options *options;
	struct child children[ROLE_COUNT];
	struct stretch_plan plan; /* for the next */
	u64 launch_at, launched_at;
	u64 lead;	/* how long before its time the next is launched */
	u64 ready_from; /* the next's, or 0 while it is starting */
	u64 pause;	/* after a failure */
	u64 began_at;	/* the current's, or 0 before the first */
	u64 handed_at;	/* where the retiring one ends */
	u64 end, give_up_at;
	int signal_fd;
	int failure;
	struct error error;
};

static bool is_over(const struct agent *agent)
{
	return agent->give_up_at != NEVER;
}

static void stop(struct agent *agent)
{
	agent->give_up_at = MIN(agent->give_up_at, stretch_now() + STOP_PATIENCE);
	agent->launch_at = NEVER;
	child_stop(&agent->children[NEXT]);
	for (int role = CURRENT; role <= RETIRING; role++)
		if (agent->children[role].pid)
			note_send(agent->children[role].channel, (struct note){ NOTE_END }, -1);
}

static void stop_for(struct agent *agent, const struct error *error)
{
	if (!agent->failure)
		agent->error = *error;
	agent->failure = -ECANCELED;
	stop(agent);
}

/* Between two windows, unless that is a long way off. */
static void plan_renewal(struct agent *agent, u64 time)
{
	const struct window_grid *grid = &agent->plan.grid;

	time = MAX(time, stretch_now() + agent->lead);
	time = MIN(grid_after(grid, grid->length, time - 1), time + LONGEST_PAUSE);
	if (time >= agent->end || is_over(agent))
		return;
	agent->plan.not_before = time;
	agent->launch_at = time - agent->lead;
}

/* Only the first stretch's failure ends the agent. */
static void try_again(struct agent *agent, const struct error *error)
{
	if (!agent->began_at || is_over(agent))
		return stop_for(agent, error);
	agent->options->say("%s; %s", error->message,
			    agent->children[CURRENT].pid ?
				    "capture goes on" :
				    "there is a gap until capture starts again");
	if (agent->children[NEXT].pid)
		return;
	agent->plan.not_before = 0;
	agent->launch_at = stretch_now() + agent->pause;
	agent->pause = CLAMP(2 * agent->pause, SECOND, LONGEST_PAUSE);
}

static void launch(struct agent *agent)
{
	struct error error;

	agent->launch_at = NEVER;
	agent->launched_at = stretch_now();
	agent->ready_from = 0;
	if (child_start("bprof", stretch_main, &agent->plan, &agent->children[NEXT], &error))
		try_again(agent, &error);
}

static void begin_next(struct agent *agent)
{
	u64 time = MAX(agent->ready_from, agent->handed_at);
	u64 duration = agent->options->session.duration;

	if (!agent->children[NEXT].pid || !agent->ready_from)
		return;

	pid_t predecessor = agent->children[RETIRING].pid;
	auto_close int pidfd = predecessor ? pidfd_open(predecessor, 0) : -1;

	if (!agent->began_at) {
		agent->end = duration == NEVER ? NEVER : time + duration;
		agent->options->say("profiling %s at %u Hz", agent->options->target,
				    agent->options->session.capture.frequency);
	} else if (!predecessor && time > agent->handed_at) {
		agent->options->say("capture has started again");
	}
	agent->began_at = time;
	agent->children[CURRENT] = agent->children[NEXT];
	agent->children[NEXT] = (struct child){ 0 };
	note_send(agent->children[CURRENT].channel,
		  (struct note){ NOTE_BEGIN, time, MAX(agent->end, time) }, pidfd);
	plan_renewal(agent, time + agent->options->renewal);
}

/* The current stretch has the last word on the instant, since it may be past the one proposed. */
static void offer_relief(struct agent *agent)
{
	const struct child *current = &agent->children[CURRENT];

	if (!current->pid)
		begin_next(agent);
	else if (agent->children[NEXT].pid && agent->ready_from && !agent->children[RETIRING].pid)
		note_send(current->channel, (struct note){ NOTE_END, agent->ready_from }, -1);
}

static void retire(struct agent *agent, u64 time)
{
	if (is_over(agent) || agent->children[RETIRING].pid)
		return;
	agent->handed_at = time;
	agent->children[RETIRING] = agent->children[CURRENT];
	agent->children[CURRENT] = (struct child){ 0 };
	agent->pause = 0;
	if (!agent->children[NEXT].pid) /* it has failed since it was ready */
		agent->launch_at = 0;
	begin_next(agent);
}

static void hand_on(struct agent *agent, struct note note, int fd)
{
	const struct agent_options *options = agent->options;
	const struct child *pusher = &agent->children[PUSHER];

	if (pusher->pid && note_send(pusher->channel, note, fd) == -ETIMEDOUT)
		options->say("did not push a window: they come faster than they can be encoded");
	if (options->keep)
		options->keep(options->keeper, note.time, fd);
}

static bool is_capturing(const struct agent *agent)
{
	return agent->children[CURRENT].pid || agent->children[RETIRING].pid;
}

/* Not sooner, so that its pid cannot have been reused. As pid 1, we also inherit orphans. */
static void reap(const struct agent *agent)
{
	for (siginfo_t ended = { 0 };
	     !waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) && ended.si_pid;
	     ended.si_pid = 0) {
		for (int role = 0; role < ROLE_COUNT; role++)
			if (agent->children[role].pid == ended.si_pid)
				return;
		waitpid(ended.si_pid, NULL, 0);
	}
}

static void take_leave(struct agent *agent, enum role role, bool failed, const struct error *error)
{
	bool was_due = role == PUSHER ? is_over(agent) && !is_capturing(agent) :
					role == RETIRING || is_over(agent);

	child_stop(&agent->children[role]);
	reap(agent);
	if (role == RETIRING && failed)
		agent->options->say("%s", error->message);
	else if (role == PUSHER && (failed || !was_due))
		stop_for(agent, error);
	else if (failed || !was_due)
		try_again(agent, error);
	if (role == CURRENT || role == RETIRING)
		offer_relief(agent);
}

static void take_note(struct agent *agent, enum role role)
{
	auto_close int fd = -1;
	struct error error;
	struct note note;
	int status = note_receive(agent->children[role].channel, &note, &fd, &error);

	if (!is_over(agent) && stretch_now() >= agent->end)
		stop(agent);
	if (status) {
		take_leave(agent, role, status != -EPIPE, &error);
	} else if (note.kind == NOTE_WINDOW) {
		hand_on(agent, note, fd);
	} else if (note.kind == NOTE_READY && role == PUSHER && !is_over(agent)) {
		launch(agent);
	} else if (note.kind == NOTE_READY && role == NEXT) {
		agent->lead = LEAST_LEAD + stretch_now() - agent->launched_at;
		agent->ready_from = note.time;
		offer_relief(agent);
	} else if (note.kind == NOTE_ENDS_AT && role == CURRENT) {
		retire(agent, note.time);
	} else if (note.kind == NOTE_FULL && role == CURRENT && !agent->children[NEXT].pid) {
		plan_renewal(agent, 0);
	}
}

/* A second signal gives up on what is left. */
static void take_signal(struct agent *agent)
{
	struct signalfd_siginfo signals[3];

	if (read(agent->signal_fd, signals, sizeof(signals)) <= 0)
		return;
	/* Some senders, such as timeout, signal both the process and its group. */
	if (is_over(agent) && stretch_now() + STOP_PATIENCE > agent->give_up_at + SECOND)
		agent->give_up_at = 0;
	stop(agent);
}

static void take_turn(struct agent *agent)
{
	struct pollfd ready[ROLE_COUNT + 1] = { [ROLE_COUNT] = { agent->signal_fd, POLLIN } };
	u64 due = is_over(agent) ? agent->give_up_at : MIN(agent->launch_at, agent->end);

	for (int role = 0; role < ROLE_COUNT; role++)
		ready[role] = (struct pollfd){
			agent->children[role].pid ? agent->children[role].channel : -1, POLLIN
		};
	poll(ready, COUNT_OF(ready),
	     due == NEVER ? -1 : milliseconds_until(due + host_clock_offset()));
	if (ready[ROLE_COUNT].revents)
		return take_signal(agent);
	/* One at a time, since a note may change the roles; and older windows first. */
	for (int role = ROLE_COUNT; role--;)
		if (ready[role].revents)
			return take_note(agent, role);
	if (!is_over(agent) && stretch_now() >= agent->end)
		stop(agent);
	else if (stretch_now() >= agent->launch_at)
		launch(agent);
}

/* The stretches' workers parse hostile files, so they must not inherit it. */
static void forget_credentials(void)
{
	char *secret = getenv(CREDENTIALS_VARIABLE);

	if (secret)
		explicit_bzero(secret, strlen(secret));
}

int agent_run(const struct agent_options *options, struct error *error)
{
	/* The children keep them blocked, so that Ctrl-C leaves the ending to the supervisor. */
	auto_close int signal_fd = ending_signals_catch(error);
	struct agent agent = {
		.options = options,
		.plan = { options, { options->window, stretch_realtime_offset() } },
		.launch_at = options->push.url ? NEVER : stretch_now(),
		.end = NEVER,
		.give_up_at = NEVER,
		.signal_fd = signal_fd,
	};

	if (signal_fd < 0)
		return signal_fd;
	signal(SIGCHLD, SIG_DFL);
	if (options->push.url &&
	    child_start("bprof-push", pusher_main, options, &agent.children[PUSHER], error))
		return -ECHILD;
	forget_credentials();
	while (!is_over(&agent) || is_capturing(&agent) || agent.children[PUSHER].pid) {
		if (stretch_now() >= agent.give_up_at) {
			agent.failure = fail(&agent.error, ETIMEDOUT,
					     "stopped before the last windows were handed on");
			break;
		}
		if (is_over(&agent) && !is_capturing(&agent))
			shutdown(agent.children[PUSHER].channel, SHUT_WR);
		take_turn(&agent);
	}
	for (int role = 0; role < ROLE_COUNT; role++)
		child_stop(&agent.children[role]);
	*error = agent.error;
	return agent.failure;
}
