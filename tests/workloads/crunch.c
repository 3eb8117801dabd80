/*
 * Does a fixed amount of arithmetic under a stack of ordinary depth, and prints how long it took
 * in milliseconds. Like relay, it says when it is ready, and then waits for a line.
 */
#include "workload.h"

FRAME unsigned long descend(int levels, unsigned long rounds)
{
	volatile unsigned long state = levels;

	if (levels)
		return descend(levels - 1, rounds) + state;

	unsigned long value = state;

	while (rounds--)
		value = (value ^ value >> 7) * 0x9e3779b97f4a7c15 + 1;
	return value;
}

int main(int argc, char **argv)
{
	say_ready();
	getchar();

	double start = now_ms();

	descend(25, argc > 1 ? atol(argv[1]) : 500000000);
	printf("%.3f\n", now_ms() - start);
	return 0;
}
