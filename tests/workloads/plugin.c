/* A library that is built twice, so that one can take the other's address. */
#include "workload.h"

#ifndef INNER
#define INNER inner
#define LOCALS 32
#endif

FRAME double INNER(double ms)
{
	volatile char locals[LOCALS] = { 0 };

	return spin(ms / 2) + nap(ms / 2) + locals[0];
}

double plugin_run(double ms)
{
	return INNER(ms);
}
