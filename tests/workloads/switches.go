// Time in C, on the system's stack and in the vDSO, each under a known chain; or in the collector.
package main

/*
static __attribute__((noinline)) unsigned in_c(unsigned n)
{
	for (int i = 0; i < 300000; i++)
		__asm__ volatile("" : "+r"(n));
	return n;
}
*/
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"time"
)

type link struct{ next *link }

var kept = make([]*link, 1<<20)

//go:noinline
func callC() { C.in_c(1) }

//go:noinline
func traceBack() {
	var callers [8]uintptr
	for i := 0; i < 1000; i++ {
		runtime.Callers(0, callers[:])
	}
}

//go:noinline
func tellTime() {
	for i := 0; i < 3000; i++ {
		time.Now()
	}
}

//go:noinline
func litter() {
	for i := range kept {
		kept[i] = &link{&link{}}
	}
}

//go:noinline
func outer() {
	callC()
	traceBack()
	tellTime()
}

func main() {
	fmt.Println("ready")
	for len(os.Args) > 1 {
		litter()
	}
	for {
		outer()
	}
}
