/* The libraries that a program starts with, found without running it. */
#pragma once

#include "lib/base/files.h"

/* Adds them in the order in which symbols are looked up, and warns of any that is missing. The
 * program must be dynamically linked. */
void libraries_of(const char *program, struct paths *libraries);
