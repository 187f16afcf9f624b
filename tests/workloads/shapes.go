// The job of shapes.h, as goroutines that a WaitGroup waits for.
package main

import (
	"flag"
	"fmt"
	"sync"
	"time"
)

const workers, commonUnits, faultUnits = 2, 4, 3

// Each has its own loop, so that it is the innermost frame.
//
//go:noinline
func common_work(unit int) uint64 {
	value := uint64(3)
	for i := 0; i < commonUnits*unit; i++ {
		value *= value
	}
	return value
}

//go:noinline
func extra_work(unit int) uint64 {
	value := uint64(3)
	for i := 0; i < faultUnits*unit; i++ {
		value *= value
	}
	return value
}

func main() {
	rounds := flag.Int("rounds", 200, "")
	unit := flag.Int("unit", 1400000, "iterations")
	late := flag.Bool("late", false, "give one goroutine extra work")
	flag.Parse()

	start := time.Now()
	for round := 0; round < *rounds; round++ {
		var group sync.WaitGroup
		group.Add(workers)
		for share := 0; share < workers; share++ {
			go func(isLate bool) {
				defer group.Done()
				common_work(*unit)
				if isLate {
					extra_work(*unit)
				}
			}(*late && share == 1)
		}
		group.Wait()
	}
	fmt.Println("elapsed_ns", time.Since(start).Nanoseconds())
}
