/* Reads the program's memory through the kernel, so that a bad address is no fault. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Inside the guard. `size` is at most a page. False unless all of it could be read. */
bool peek(void *to, uintptr_t from, size_t size);
