#pragma once

#include <check.h>
#undef fail /* deprecated in Check, and a function of the command */

/* Each test_*.c defines this; main.c runs what it adds. */
void add_tests(TCase *tests);
