/* A seccomp filter that the process inherited may kill it for a system call that it never makes. */
#pragma once

#include <stdbool.h>

/* True where there is no filter. Otherwise, whether `calls` returns true in a hidden child. */
bool filter_allows(bool (*calls)(void));
