// Spends its time in a function that has no frame.
package main

import "os"

//go:noinline
func frameless(n uint64) uint64 {
	for i := 0; i < 1000; i++ {
		n = n*6364136223846793005 + n>>7
	}
	return n
}

//go:noinline
func middle(done chan uint64) {
	n := uint64(1)
	for i := 0; i < 200000; i++ {
		n = frameless(n)
	}
	done <- n
}

func main() {
	done := make(chan uint64)
	go middle(done)
	if <-done == 42 {
		os.Exit(1)
	}
}
