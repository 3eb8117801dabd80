/* Spends known amounts of time in known places. */
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "workload.h"

FRAME double large(void)
{
	return spin(6);
}

FRAME double medium(void)
{
	return spin(3);
}

FRAME double small(void)
{
	return spin(1);
}

static void split(char **arguments)
{
	double times[3] = { 0 };

	for (int i = 0; i < 200; i++) {
		times[0] += large();
		times[1] += medium();
		times[2] += small();
	}
	report("large", times[0]);
	report("medium", times[1]);
	report("small", times[2]);
}

/* Less the time on the CPU, which is a good part of a short sleep. */
static inline __attribute__((always_inline)) double time_off_cpu(double ms)
{
	double ran = ms_on(CLOCK_THREAD_CPUTIME_ID), took = nap(ms);

	return took - (ms_on(CLOCK_THREAD_CPUTIME_ID) - ran);
}

FRAME double brief_wait(void)
{
	return time_off_cpu(0.05);
}

FRAME double short_wait(void)
{
	return time_off_cpu(0.4);
}

FRAME double long_wait(void)
{
	return time_off_cpu(50);
}

/* In a fixed rhythm, which a plain accumulator would fall into step with. */
static void waits(char **arguments)
{
	double times[3] = { 0 };

	prctl(PR_SET_TIMERSLACK, 1);
	for (int round = 0; times[0] < 1500 || times[1] < 1500; round++) {
		for (int i = 0; i < 6; i++)
			times[0] += brief_wait();
		times[1] += short_wait();
		if (round % 150 == 0)
			times[2] += long_wait();
	}
	report("brief_wait", times[0]);
	report("short_wait", times[1]);
	report("long_wait", times[2]);
}

FRAME void *crowd_member(void *argument)
{
	int number = (long)argument;
	double start;
	char name[16];

	snprintf(name, sizeof(name), "member-%d", number);
	prctl(PR_SET_NAME, name);
	start = now_ms();
	while (now_ms() - start < 3000) {
		spin(5 + number);
		if (number % 2)
			nap(3);
	}
	report(name, now_ms() - start);
	return NULL;
}

/* crowd THREADS */
static void crowd(char **arguments)
{
	pthread_t threads[64];
	int count = atoi(arguments[0]);

	for (long i = 0; i < count; i++)
		threads[i] = start_thread(crowd_member, (void *)i);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

FRAME void *pool_member(void *unused)
{
	prctl(PR_SET_NAME, "pool");
	for (;;)
		nap(2);
}

FRAME double stall(void)
{
	return nap(30);
}

/* A pool whose waits raise the threshold far above one quiet thread's stalls. */
static void pool(char **arguments)
{
	double stalled = 0;

	for (int i = 0; i < 150; i++)
		start_thread(pool_member, NULL);
	for (int i = 0; i < 2; i++) {
		nap(1050);
		stalled += stall();
	}
	report("stall", stalled);
}

static sem_t baton;

FRAME void hand_over(void)
{
	sem_post(&baton);
}

FRAME void *giver(void *unused)
{
	prctl(PR_SET_NAME, "giver");
	for (;;) {
		nap(5);
		hand_over();
	}
}

FRAME double take_baton(void)
{
	double start = now_ms();

	sem_wait(&baton);
	return now_ms() - start;
}

/* handover ROUNDS */
static void handover(char **arguments)
{
	double waited = 0;

	sem_init(&baton, 0, 0);
	start_thread(giver, NULL);
	say_ready();
	for (int i = atoi(arguments[0]); i--;)
		waited += take_baton();
	report("take_baton", waited);
}

static int sources[3][2];

static void *feed(void *unused)
{
	for (int i = 0;; i++) {
		nap(1.5);
		write(sources[i % 3][1], &(eventfd_t){ 1 }, sizeof(eventfd_t));
	}
}

#define READER(name, index)                                                    \
	FRAME void name(void)                                                  \
	{                                                                      \
		read(sources[index][0], &(eventfd_t){ 0 }, sizeof(eventfd_t)); \
	}

READER(from_pipe, 0)
READER(from_socket, 1)
READER(from_counter, 2)

/* One system call, which waits in three places of the kernel in turn. */
static void alike(char **arguments)
{
	pipe(sources[0]);
	socketpair(AF_UNIX, SOCK_STREAM, 0, sources[1]);
	sources[2][0] = sources[2][1] = eventfd(0, EFD_SEMAPHORE);
	start_thread(feed, NULL);
	for (int i = 0; i < 100; i++) {
		from_pipe();
		from_socket();
		from_counter();
	}
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "split", split },
		{ "waits", waits },
		{ "crowd", crowd },
		{ "pool", pool },
		{ "handover", handover },
		{ "alike", alike },
		{ 0 },
	};

	return run_scenario(scenarios, argv);
}
