// Runs and sleeps in Go, and on each of the stacks that its runtime switches to.
package main

import (
	"syscall"
	"time"
)

const lengthMs = 40

var pid = syscall.Getpid()
var sink int
var garbage [][]*int

//go:noinline
func leaf(n int) int {
	for i := 0; i < 20; i++ {
		n = n*31 + i
	}
	return n
}

func cpuMs() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return (usage.Utime.Nano() + usage.Stime.Nano()) / 1e6
}

//go:noinline
func repeat(action func()) {
	for start := cpuMs(); cpuMs()-start < lengthMs; {
		for i := 0; i < 2000; i++ {
			action()
		}
	}
}

func computes()   { sink = leaf(sink) }
func readsClock() { sink += time.Now().Nanosecond() }

func allocates() {
	garbage = append(garbage[:len(garbage)%500], make([]*int, 100))
}

//go:noinline
func sleepsInKernel() {
	left := syscall.NsecToTimespec(lengthMs * 1e6)
	for syscall.Nanosleep(&left, &left) != nil {
	}
}

// Its thread goes back to the scheduler, and waits there.
//
//go:noinline
func parks() { time.Sleep(2 * lengthMs * time.Millisecond) }

// Each signal runs the runtime's handler, on a stack of its own.
func signalled() { syscall.Tgkill(pid, syscall.Gettid(), syscall.SIGWINCH) }

var foreign = func() {}

func main() {
	for round := 0; round < 3; round++ {
		repeat(computes)
		repeat(readsClock)
		repeat(allocates)
		repeat(signalled)
		sleepsInKernel()
		parks()
		foreign()
	}
}
