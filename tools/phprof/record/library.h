#pragma once

#define LIBRARY_NAME "libphprof.so"

/* The path of the library that belongs to this command, for the caller to free. Fails without one.
 */
char *library_find(void);
