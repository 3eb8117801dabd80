/*
 * Runs and sleeps by turns.
 *   halves TOTAL_MS [TURN_MS]
 */
#include "workload.h"

FRAME double running_half(double ms)
{
	return spin(ms);
}

FRAME double sleeping_half(double ms)
{
	return nap(ms);
}

int main(int argc, char **argv)
{
	double total = argc > 1 ? atof(argv[1]) : 1000, turn = argc > 2 ? atof(argv[2]) : 10;
	double running = 0, sleeping = 0;

	say_ready();
	while (running + sleeping < total) {
		running += running_half(turn);
		sleeping += sleeping_half(turn);
	}
	report("running", running);
	report("sleeping", sleeping);
	return 0;
}
