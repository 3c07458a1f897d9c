/* Getting the library into a program. */
#pragma once

/* Adds the library that belongs to this command to LD_PRELOAD, or fails. */
void preload_library(void);
