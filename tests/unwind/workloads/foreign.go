// Adds calls into C, and from there back into Go, to gopher.go.
package main

/*
#include <time.h>

void calledBack(void);

static __attribute__((noipa)) void c_sleeps(void)
{
	struct timespec left = { 0, 40000000 };

	while (nanosleep(&left, &left))
		;
}

static __attribute__((noipa)) void c_spins(void)
{
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 25;)
		for (volatile int i = 0; i < 20000; i++)
			;
}

static __attribute__((noipa, optimize("no-optimize-sibling-calls"))) void c_entry(void)
{
	c_spins();
	c_sleeps();
	calledBack();
}
*/
import "C"

//export calledBack
func calledBack() {
	repeat(computes)
	sleepsInKernel()
}

//go:noinline
func callsC() { C.c_entry() }

func init() { foreign = callsC }
