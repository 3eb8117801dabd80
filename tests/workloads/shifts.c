/* Programs to record: one whose parts take set amounts of CPU time, and one of unlike threads. */
#include "workload.h"

/* By the thread's own clock, so that other load on the machine does not change the answer. */
FRAME void burn(double ms)
{
	double start = ms_on(CLOCK_THREAD_CPUTIME_ID);

	while (ms_on(CLOCK_THREAD_CPUTIME_ID) - start < ms)
		for (volatile int i = 0; i < 200000; i++)
			;
}

FRAME void parse(double ms)
{
	burn(ms);
}

FRAME void render(double ms)
{
	burn(ms);
}

/* stages PARSE_MS RENDER_MS */
static void stages(char **arguments)
{
	parse(atof(arguments[0]));
	render(atof(arguments[1]));
}

FRAME void *busy_thread(void *unused)
{
	prctl(PR_SET_NAME, "busy");
	report("busy_tid", gettid());
	say_ready();
	for (;;) {
		parse(2);
		nap(1);
	}
}

FRAME void *idle_thread(void *unused)
{
	prctl(PR_SET_NAME, "idle");
	for (;;)
		nap(30);
}

static void team(char **arguments)
{
	start_thread(idle_thread, NULL);
	start_thread(busy_thread, NULL);
	pause();
}

FRAME void long_rest(void)
{
	nap(2200);
}

FRAME void short_rest(void)
{
	nap(50);
}

static void rests(char **arguments)
{
	short_rest();
	long_rest();
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "stages", stages },
		{ "team", team },
		{ "rests", rests },
		{ 0 },
	};

	return run_scenario(scenarios, argv);
}
