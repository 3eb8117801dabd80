// Spends a third of a second in a function whose name ends like a C compiler's suffix.
package main

import "time"

var sink uint64

//go:noinline
func part(value uint64) uint64 {
	for i := 0; i < 100000; i++ {
		value = value*6364136223846793005 + value>>17
	}
	return value
}

func main() {
	for start := time.Now(); time.Since(start) < time.Second/3; {
		sink = part(sink + 1)
	}
}
