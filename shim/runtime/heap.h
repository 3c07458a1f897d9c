/* The library's side of lib/base/memory.h. */
#pragma once

#include <stddef.h>

/* Inside the guard: maps `ahead` bytes, and from then on makes no system call. */
void heap_stop_mapping(size_t ahead);
