/* The function, file and line of addresses, from a file's DWARF. */
#pragma once

#include "collector/profile/profile.h"

#include <elfutils/libdw.h>

struct place {
    uint64_t address;
    struct site *site;
    const char *symbol, *file; /* NULL until found */
    uint32_t line;
    Dwarf_Die inlined, outer_inlined; /* the two innermost inlined calls around it, or zeroed */
};

struct places {
    struct place *items; /* by address */
    size_t count;
};

struct places places_within(const struct places *places, uint64_t start, uint64_t end);

/* Fills in what it can, with strings that last until the result is closed. */
struct source_lines *source_lines_find(const char *path, const struct places *places);
void source_lines_close(struct source_lines *lines);
