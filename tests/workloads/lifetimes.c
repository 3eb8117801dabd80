/* The unusual ways in which threads, processes and libraries come and go. */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "workload.h"

/* Each of these runs and sleeps for half of the time, and reports it under its own name. */
#define WORK(name)                                         \
	FRAME void name(double ms)                         \
	{                                                  \
		report(#name, spin(ms / 2) + nap(ms / 2)); \
	}

WORK(in_child)
WORK(in_parent)
WORK(before_change)
WORK(after_change)

static void forks(char **arguments)
{
	pid_t child = fork();

	if (!child) {
		in_child(300);
		_exit(0);
	}
	in_parent(300);
	waitpid(child, NULL, 0);
}

FRAME void lend_memory(void)
{
	double start = now_ms();

	if (!vfork()) {	       // NOLINT(clang-analyzer-unix.Vfork)
		in_child(300); // NOLINT(clang-analyzer-unix.Vfork)
		_exit(0);
	}
	report("lend_memory", now_ms() - start);
}

static void vforks(char **arguments)
{
	lend_memory();
}

FRAME void *executing_thread(void *command)
{
	before_change(200);
	execv(*(char **)command, command);
	abort();
}

/* thread-exec COMMAND... */
static void thread_execs(char **arguments)
{
	start_thread(executing_thread, arguments);
	pause();
}

FRAME void *survivor(void *ms)
{
	nap(20);
	say_ready();
	after_change(atof(ms));
	return NULL;
}

/* leader-exits MS */
static void leader_exits(char **arguments)
{
	start_thread(survivor, arguments[0]);
	syscall(SYS_exit, 0);
}

FRAME void await_fate(void)
{
	for (;;)
		pause();
}

static void signals_child(char **arguments)
{
	pid_t child = fork();
	double asleep = 0;

	if (!child) {
		prctl(PR_SET_NAME, "victim");
		await_fate();
	}
	asleep += nap(200);
	kill(child, SIGSTOP);
	report("stopped", nap(300));
	kill(child, SIGCONT);
	asleep += nap(200);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	report("asleep", asleep);
}

FRAME void *renamed_thread(void *unused)
{
	prctl(PR_SET_NAME, "first-name");
	before_change(200);
	prctl(PR_SET_NAME, "second-name");
	after_change(200);
	return NULL;
}

static void renames(char **arguments)
{
	pthread_join(start_thread(renamed_thread, NULL), NULL);
}

/* memfd PROGRAM ARGUMENT... */
static void from_memory(char **arguments)
{
	int memory = memfd_create("in-memory", MFD_CLOEXEC);

	sendfile(memory, open(arguments[0], O_RDONLY), NULL, 1 << 30);
	fexecve(memory, arguments, environ);
	abort();
}

/* plugins MS LIBRARY...: each is loaded, run and unloaded in turn. */
static void plugins(char **arguments)
{
	for (char **path = arguments + 1; *path; path++) {
		void *library = dlopen(*path, RTLD_NOW);
		double (*run)(double) = dlsym(library, "plugin_run");

		dprintf(STDERR_FILENO, "page %lx\n", (unsigned long)run >> 12);
		report(strrchr(*path, '/') + 1, run(atof(arguments[0])));
		dlclose(library);
	}
}

/* flood LIBRARY: on SIGUSR1, fills every side-band buffer, and then loads and runs the library. */
static void flood(char **arguments)
{
	sigset_t go;

	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	say_ready();
	sigwaitinfo(&go, NULL);
	for (int i = 0; i < 60000; i++)
		munmap(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);

	double (*run)(double) = dlsym(dlopen(arguments[0], RTLD_NOW), "plugin_run");

	for (;;)
		run(20);
}

/* The ring's polling thread belongs to this process, but never runs its code. */
static void polls_ring(char **arguments)
{
	struct io_uring_params parameters = { .flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 200 };
	int ring = syscall(SYS_io_uring_setup, 8, &parameters);

	if (ring < 0)
		abort();
	syscall(SYS_io_uring_enter, ring, 0, 0, IORING_ENTER_SQ_WAKEUP, NULL, 0);
	nap(400);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "fork", forks },
		{ "vfork", vforks },
		{ "thread-exec", thread_execs },
		{ "leader-exits", leader_exits },
		{ "signals", signals_child },
		{ "renames", renames },
		{ "memfd", from_memory },
		{ "plugins", plugins },
		{ "flood", flood },
		{ "io_uring", polls_ring },
		{ 0 },
	};

	return run_scenario(scenarios, argv);
}
