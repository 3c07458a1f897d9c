// A library or plugin in Go that grows its stack and collects garbage, with C beside it.
package main

// int in_c(int);
import "C"

import "runtime"

func Depth(number int) int {
	if number == 0 {
		runtime.GC()
		return int(C.in_c(21))
	}
	return Depth(number-1) + 1
}

//export from_c
func from_c(number C.int) C.int { return C.int(Depth(int(number))) }

func main() {}
