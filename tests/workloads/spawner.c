/*
 * spawner COUNT: two workers fork, exec and wait for brief processes, COUNT in all, as fast as they
 * can. It starts on a line of input, and prints the processes a second and the time when it ended.
 */
#include <sys/wait.h>

#include "workload.h"

#define WORKERS 2

FRAME void run_one(char *program)
{
	if (!fork()) {
		execv(program, (char *[]){ program, NULL });
		_exit(127);
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 0; /* one of the brief processes */

	int count = atoi(argv[1]);

	say_ready();
	getchar();

	double start = now_ms();

	for (int worker = 0; worker < WORKERS; worker++) {
		if (fork())
			continue;
		for (int i = 0; i < count / WORKERS; i++)
			run_one(argv[0]);
		return 0;
	}
	while (wait(NULL) > 0)
		;
	printf("%.0f %.6f\n", count * 1e3 / (now_ms() - start), ms_on(CLOCK_REALTIME) / 1e3);
	return 0;
}
