// A known chain whose leaf is so short that many samples find it without a frame.
package main

import "fmt"

//go:noinline
func leaf(n int) int { return n*n + 1 }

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
