/* What a preloaded library must undo before it can work among others. */
#pragma once

/* Binds this library's imports straight to libc. The program, a sanitizer or another preload may
 * define the same names, and must see none of our calls. Call it first, outside the guard. */
void preload_settle(void);

/* The same for the libraries that it has loaded for itself. */
void preload_settle_dependencies(void);
