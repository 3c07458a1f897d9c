/* Which function an address of a file belongs to. */
#pragma once

#include "lib/base/memory.h"
#include "lib/elf/elf_file.h"

#define VDSO_PATH "[vdso]"

struct bounds {
    uint64_t start, end;
    const char *symbol; /* or empty */
};

struct bounds_list {
    bool is_made;
    ARRAY(struct bounds) sorted;
};

/* Empty when zeroed; each list is made on first need. */
struct function_bounds {
    struct bounds_list named, unnamed;
};

/* By symbol, or else by unwind entry. Code that has neither counts from the end of the function
 * before it. A cold part gives the function that it was split from. */
struct bounds function_around(struct function_bounds *known, struct elf_file *elf,
                              uint64_t address);
void function_bounds_free(struct function_bounds *known);
