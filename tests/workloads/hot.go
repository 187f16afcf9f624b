// A known chain whose leaf has no frame.
package main

import "fmt"

// Without the loop, some processors would never take an interrupt in it.
//
//go:noinline
func leaf(n int) int {
	for i := 0; i < 4; i++ {
		n = n*n + 1
	}
	return n
}

//go:noinline
func middle(n int) int { return leaf(n) + leaf(n+1) }

//go:noinline
func outer() {
	for n := 0; ; {
		n = middle(n)
	}
}

func main() {
	fmt.Println("ready")
	outer()
}
