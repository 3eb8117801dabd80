// Adds calls into C, and from there back into Go, to gopher.go.
package main

/*
#include <time.h>

void calledBack(void);
void outgrowsStack(void);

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

static __attribute__((noipa, optimize("no-optimize-sibling-calls"))) void c_after_move(void)
{
	outgrowsStack();
	c_spins();
}
*/
import "C"

//export calledBack
func calledBack() {
	repeat(computes)
	sleepsInKernel()
}

//go:noinline
func descends(levels int) int {
	if levels == 0 {
		return 0
	}
	return descends(levels-1) + 1
}

//export outgrowsStack
func outgrowsStack() { descends(5000) }

// A new goroutine's stack is small, so the callback makes it move.
func movesStack(done chan bool) {
	C.c_after_move()
	done <- true
}

//go:noinline
func callsC() {
	C.c_entry()
	done := make(chan bool)
	go movesStack(done)
	<-done
}

func init() { foreign = callsC }
