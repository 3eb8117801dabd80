/* What the workloads share. Each times itself, and reports milliseconds as "NAME VALUE" lines. */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* A function that stays one frame, under its own name. */
#ifdef __clang__
#define FRAME static __attribute__((noinline, unused))
#else
#define FRAME static __attribute__((noipa, unused))
#endif

static inline double ms_on(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static inline double now_ms(void)
{
	return ms_on(CLOCK_MONOTONIC);
}

/* These return how long they really took. */
FRAME double spin(double ms)
{
	double start = now_ms(), elapsed;

	do {
		for (volatile int i = 0; i < 2000; i++)
			;
	} while ((elapsed = now_ms() - start) < ms);
	return elapsed;
}

FRAME double nap(double ms)
{
	long long nanoseconds = ms * 1e6;
	struct timespec length = { nanoseconds / 1000000000, nanoseconds % 1000000000 };
	double start = now_ms();

	while (nanosleep(&length, &length))
		;
	return now_ms() - start;
}

static inline void report(const char *name, double value)
{
	dprintf(STDERR_FILENO, "%s %.3f\n", name, value);
}

static inline void say_ready(void)
{
	dprintf(STDERR_FILENO, "ready\n");
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, argument))
		abort();
	return thread;
}

struct scenario {
	const char *name;
	void (*run)(char **arguments);
};

/* Runs the scenario that the first argument names. The list ends with an empty one. */
static inline __attribute__((always_inline)) int run_scenario(const struct scenario *scenarios,
							      char **argv)
{
	for (; argv[1] && scenarios->name; scenarios++) {
		if (!strcmp(scenarios->name, argv[1])) {
			scenarios->run(argv + 2);
			return 0;
		}
	}
	dprintf(STDERR_FILENO, "%s: no such scenario\n", argv[0]);
	return 2;
}
