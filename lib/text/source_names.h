/* Names in Ada, Modula-2, Objective-C and gccgo's Go. Their symbols could as well be C's:
 * uv__run is a function of libuv, and in Ada it would be uv.run. Only the module can tell. */
#pragma once

#include "lib/elf/elf_file.h"
#include "lib/text/demangle.h"

/* As demangle, but also for these languages if the symbol's file, which may be NULL, has them. */
bool source_name(struct buffer *out, const char *symbol, struct elf_file *elf, enum name_form form);

/* False where no file could make a difference. */
bool source_name_is_possible(const char *symbol);
