/*
 * Runs and sleeps under each kind of frame in turn.
 *   frames MILLISECONDS [threads|calls]     with 0, it passes through once, for single-stepping
 */
#include <alloca.h>
#include <signal.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "workloads/workload.h"

static double length_ms;
static volatile int sixty = 60;

FRAME void work(void)
{
	double start = ms_on(CLOCK_THREAD_CPUTIME_ID);

	if (!length_ms)
		return;
	while (ms_on(CLOCK_THREAD_CPUTIME_ID) - start < length_ms)
		spin(1);
	nap(length_ms);
}

FRAME void keep(void *room)
{
	__asm__ volatile("" : : "r"(room) : "memory");
}

FRAME void variable_frame(void)
{
	keep(alloca(sixty));
	work();
}

/* A table of jumps, whose cases nothing else leads to. */
FRAME void dispatch(int which)
{
	switch (which) {
	case 58:
		keep(&which);
		break;
	case 59:
		getuid();
		break;
	case 60:
		variable_frame();
		break;
	case 61:
		getgid();
		break;
	case 62:
		getpid();
		break;
	}
}

/* gcc reaches the caller's frame through a saved pointer here. */
FRAME void realigned(void)
{
	_Alignas(64) char room[64];

	keep(room);
	keep(alloca(sixty));
	work();
}

FRAME int compare(const void *a, const void *b)
{
	work();
	return 0;
}

FRAME void called_back(void)
{
	int pair[2] = { 0 };

	qsort(pair, 2, sizeof(*pair), compare);
}

FRAME void inner_handler(int number)
{
	work();
}

FRAME void outer_handler(int number)
{
	raise(SIGUSR2);
}

FRAME void signalled(int flags)
{
	static char room[64 << 10];

	sigaltstack(&(stack_t){ .ss_sp = room, .ss_size = sizeof(room) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = outer_handler }, NULL);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = inner_handler, .sa_flags = flags },
		  NULL);
	raise(SIGUSR1);
}

FRAME void on_alternate_stack(void)
{
	signalled(SA_ONSTACK);
}

FRAME void *in_thread(void *unused)
{
	work();
	return NULL;
}

FRAME _Noreturn void finish(void)
{
	work();
	exit(0);
}

FRAME void ends_in_call(void)
{
	finish();
}

#ifdef __GLIBC__
FRAME void in_context(void)
{
	work();
}

FRAME void switches_context(void)
{
	static char room[64 << 10];
	ucontext_t context, back;

	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = room, .ss_size = sizeof(room) };
	context.uc_link = &back;
	makecontext(&context, in_context, 0);
	swapcontext(&back, &context);
}

FRAME void vforks(void)
{
	// NOLINTBEGIN(clang-analyzer-unix.Vfork)
	if (!vfork()) {
		nap(length_ms);
		_exit(0);
	}
	// NOLINTEND(clang-analyzer-unix.Vfork)
	wait(NULL);
}
#endif

/* Under LD_BIND_NOT, each of these calls goes through the lazy resolver. */
FRAME void calls_library(void)
{
	for (double start = ms_on(CLOCK_THREAD_CPUTIME_ID);
	     ms_on(CLOCK_THREAD_CPUTIME_ID) - start < length_ms;)
		for (int i = 0; i < 10000; i++)
			pthread_getconcurrency();
}

FRAME void reads_clock(void)
{
	for (double start = ms_on(CLOCK_THREAD_CPUTIME_ID);
	     ms_on(CLOCK_THREAD_CPUTIME_ID) - start < length_ms / 5;)
		for (int i = 0; i < 1000; i++)
			now_ms();
}

FRAME void starts_threads(void)
{
	double ms = length_ms;

	length_ms = 0;
	for (double start = now_ms(); now_ms() - start < ms;)
		pthread_join(start_thread(in_thread, NULL), NULL);
}

int main(int argc, char **argv)
{
	length_ms = strtol(argv[1], NULL, 10);
	if (argc > 2 && !strcmp(argv[2], "threads")) {
		starts_threads();
		return 0;
	}
	if (argc > 2) {
		calls_library();
		reads_clock();
		return 0;
	}
	/* Ignored, but a tracer may start stepping here. */
	raise(SIGURG);
	dispatch(sixty);
	realigned();
	called_back();
	signalled(0);
	on_alternate_stack();
	pthread_join(start_thread(in_thread, NULL), NULL);
#ifdef __GLIBC__
	if (length_ms)
		switches_context();
	vforks();
#endif
	ends_in_call();
}
