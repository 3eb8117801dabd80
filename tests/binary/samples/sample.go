// Prints what Go's own runtime makes of addresses all over its code: the distance below main.main,
// and the innermost line, file and function.
package main

import (
	"runtime"
	"unsafe"
)

func main() {
	function := main
	origin := **(**uintptr)(unsafe.Pointer(&function))
	for pc := origin; runtime.FuncForPC(pc) != nil; pc -= 97 {
		innermost := runtime.FuncForPC(pc)
		file, line := innermost.FileLine(pc)
		if line > 0 && innermost.Name() != "" {
			println(origin-pc, line, file, innermost.Name())
		}
	}
}
