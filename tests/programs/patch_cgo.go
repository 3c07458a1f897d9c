// Grows its stack and collects garbage, both of which walk it. Importing C links it dynamically.
package main

// static int twice(int number) { return 2 * number; }
import "C"

import (
	"fmt"
	"runtime"
)

func depth(number int) int {
	if number == 0 {
		runtime.GC()
		return int(C.twice(21))
	}
	return depth(number-1) + 1
}

func main() {
	fmt.Println(depth(100000))
}
