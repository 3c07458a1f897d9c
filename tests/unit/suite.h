#pragma once

#include <check.h>

/* Each test_*.c defines this; main.c runs what it adds. */
void add_tests(TCase *tests);
