/* The library's side of lib/base/memory.h. */
#pragma once

#include <stddef.h>

/* Inside the guard: maps `ahead` bytes, and from then on makes no system call. */
void heap_stop_mapping(size_t ahead);

/* Inside the guard: zeroed memory that is never freed, and so needs no header or spare room. */
void *heap_take_for_good(size_t size);
