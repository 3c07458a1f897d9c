/* Starts recording, and prepares each module before its constructors run. */
#pragma once

/* For a mark that comes before the library's constructor. Does nothing until libc is ready. */
void start_early(void);
