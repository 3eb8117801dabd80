/* Stacks that are hard by their size, number or rhythm. */
#include "workload.h"

FRAME int recurse(int levels)
{
	volatile int kept = levels;

	if (levels > 1)
		recurse(levels - 1);
	else
		report("bottom", spin(200) + nap(200));
	return kept;
}

/* recursion LEVELS */
static void recursion(char **arguments)
{
	recurse(atoi(arguments[0]));
}

FRAME double under_locals(double ms)
{
	volatile char locals[300 << 10];

	locals[0] = 0;
	say_ready();
	return nap(ms) + locals[0];
}

/* locals MS */
static void big_locals(char **arguments)
{
	report("under_locals", under_locals(atof(arguments[0])));
}

FRAME int one(unsigned path, int levels);
FRAME int zero(unsigned path, int levels);

#define DESCEND(path, levels)                      \
	(!(levels) ? (int)nap(0.02) :              \
	 (path)&1  ? one((path) / 2, (levels)-1) : \
		     zero((path) / 2, (levels)-1))

FRAME int one(unsigned path, int levels)
{
	return DESCEND(path, levels) + 1;
}

FRAME int zero(unsigned path, int levels)
{
	return DESCEND(path, levels) + 2;
}

/* paths COUNT: sleeps once under each of so many stacks, which spell the numbers in binary. */
static void paths(char **arguments)
{
	prctl(PR_SET_TIMERSLACK, 1);
	for (unsigned path = 0, count = atoi(arguments[0]); path < count; path++)
		(void)DESCEND(path, 17);
}

static inline __attribute__((always_inline)) void spin_until(double time)
{
	while (now_ms() < time)
		;
}

FRAME void first_quarter(double until)
{
	spin_until(until);
}

FRAME void other_quarters(double until)
{
	spin_until(until);
}

/* rhythm HZ */
static void rhythm(char **arguments)
{
	double period = 1000 / atof(arguments[0]), start = now_ms();

	for (int i = 0; i * period < 2000; i++) {
		first_quarter(start + (i + 0.25) * period);
		other_quarters(start + (i + 1) * period);
	}
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "recursion", recursion },
		{ "locals", big_locals },
		{ "paths", paths },
		{ "rhythm", rhythm },
		{ 0 },
	};

	return run_scenario(scenarios, argv);
}
