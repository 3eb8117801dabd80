#include "base/worker.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/identity.h"

#define NURSERY_CHANNEL 3
#define START_TIMEOUT (10 * SECOND)
#define HASTE 10 /* in steps of niceness */

/* Sanitizers reserve terabytes of shadow memory, which a limit would count. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define MEMORY_LIMIT RLIM_INFINITY
#else
#define MEMORY_LIMIT (4096 * MIB)
#endif

struct nursery {
	pthread_mutex_t lock; /* keeps requests whole */
	int channel;
	pid_t pid;
};

static void lower_limit(int resource, rlim_t most)
{
	struct rlimit limit;

	getrlimit(resource, &limit);
	limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, most);
	setrlimit(resource, &limit);
}

static int drop_privilege(void)
{
	int status = process_become_nobody();

	if (status)
		return status;
	lower_limit(RLIMIT_DATA, MEMORY_LIMIT);
	lower_limit(RLIMIT_CORE, 0);
	lower_limit(RLIMIT_NOFILE, RLIM_INFINITY);
	return 0;
}

/* Leaves the terminal, and the caller's descriptors and signal handlers. */
static int isolate(int channel)
{
	sigset_t none;

	setsid();
	dup2(channel, NURSERY_CHANNEL);
	closefrom(NURSERY_CHANNEL + 1);

	int null = open("/dev/null", O_RDWR);

	for (int fd = 0; fd < NURSERY_CHANNEL; fd++)
		dup2(null, fd);
	closefrom(NURSERY_CHANNEL + 1);
	for (int number = 1; number < NSIG; number++)
		signal(number, number == SIGCHLD ? SIG_IGN : SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	prctl(PR_SET_NAME, "bprof-worker");
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) - HASTE);
	return drop_privilege();
}

static _Noreturn void become_worker(worker_main *run, int channel)
{
	auto_close int self = pidfd_open(getpid(), 0);

	close(NURSERY_CHANNEL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	lower_limit(RLIMIT_NPROC, 0);
	if (!channel_send(channel, NULL, 0, self, NEVER))
		run(channel);
	_exit(0);
}

/* A request is a function, at the same address here as in the parent, and a channel for it. */
static _Noreturn void run_nursery(int parent)
{
	byte_array request = { 0 };
	int status = isolate(parent), channel;

	channel_send(NURSERY_CHANNEL, &status, sizeof(status), -1, NEVER);
	while (!status && !channel_receive(NURSERY_CHANNEL, &request, &channel, NEVER)) {
		if (!fork())
			become_worker(*(worker_main **)request.items, channel);
		close(channel);
	}
	_exit(0);
}

int nursery_create(struct nursery **out, struct error *error)
{
	auto_array byte_array answer = { 0 };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail(error, errno, "cannot start a worker process: %m");

	struct nursery *nursery = xcalloc(1, sizeof(*nursery));

	*nursery = (struct nursery){ PTHREAD_MUTEX_INITIALIZER, ends[0], fork() };
	if (!nursery->pid)
		run_nursery(ends[1]);

	int status = nursery->pid < 0 ? -errno : 0;

	close(ends[1]);
	status = status ?: channel_receive(ends[0], &answer, NULL, clock_now() + START_TIMEOUT);
	status = status ?: *(int *)answer.items;
	if (status) {
		nursery_destroy(nursery);
		return fail(error, -status, "cannot start an unprivileged worker process: %m");
	}
	*out = nursery;
	return 0;
}

void nursery_destroy(struct nursery *nursery)
{
	if (!nursery)
		return;
	shutdown(nursery->channel, SHUT_RDWR); /* a forked child may hold a copy */
	close(nursery->channel);
	if (nursery->pid > 0)
		waitpid(nursery->pid, NULL, 0);
	free(nursery);
}

int worker_start(struct nursery *nursery, worker_main *run, struct worker *out)
{
	auto_array byte_array greeting = { 0 };
	u64 deadline = clock_now() + START_TIMEOUT;
	struct worker worker = WORKER_STOPPED;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;
	pthread_mutex_lock(&nursery->lock);

	int status = channel_send(nursery->channel, &run, sizeof(run), ends[1], deadline);

	pthread_mutex_unlock(&nursery->lock);
	close(ends[1]);
	worker.channel = ends[0];
	status = status ?: channel_receive(worker.channel, &greeting, &worker.pidfd, deadline);
	if (status)
		worker_stop(&worker);
	else
		*out = worker;
	return status;
}

void worker_slow_down(void)
{
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + HASTE);
}

void worker_stop(struct worker *worker)
{
	if (worker->pidfd >= 0)
		pidfd_send_signal(worker->pidfd, SIGKILL, NULL, 0);
	close_at(&worker->pidfd);
	close_at(&worker->channel);
}
