// Built together with hot.go, this makes it a cgo program.
package main

// static int nothing(void) { return 0; }
import "C"

func init() { C.nothing() }
