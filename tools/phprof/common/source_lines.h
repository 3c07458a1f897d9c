/* The function, file and line of addresses, from a file's DWARF. */
#pragma once

#include "lib/base/memory.h"
#include "lib/elf/elf_file.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

struct source_frame {
    const char *symbol, *file; /* NULL if unknown */
    uint32_t line;
    const char *folder; /* of a definition: the one that its file's path starts from, or NULL */
};

struct place {
    uint64_t address;
    uint32_t site;
    bool callee_is_inlined;
    const char *symbol;                /* of the function whose code holds the address */
    ARRAY(Dwarf_Die) inlined;          /* the inlined calls around it, outermost first */
    ARRAY(struct source_frame) frames; /* the result, innermost first; empty without DWARF */
};

struct places {
    struct place *items; /* by address */
    size_t count;
    bool are_entries; /* each wants one frame: where its function is defined */
};

struct places places_within(const struct places *places, uint64_t start, uint64_t end);

bool source_lines_are_in(const struct elf_file *elf);

struct source_lines {
    int fd;
    Dwarf *dwarf;
    const char *gap; /* what is missing and why, to follow the name of the module; or NULL */
};

/* Fills in what it can, with strings that last until the result is closed. */
struct source_lines source_lines_find(const struct elf_file *elf, const struct places *places);
void source_lines_close(struct source_lines *lines);
