/* What a file's unwind table (.eh_frame) says about its code. */
#pragma once

#include "lib/elf/elf_file.h"

enum start_state {
    START_UNKNOWN, /* the table does not cover it */
    START_CALLED,  /* it starts as a function that was just called */
    START_OTHER,
};

/* A stretch of code that starts with an instruction: a function, or a part of one. */
struct extent {
    uint64_t start, end;
    enum start_state starts;
    bool has_landing_pads;
    uint64_t entry; /* the address of its entry in the table, or 0 */
};

/* Visits the extents in the table, in order of address. */
void unwind_entries_visit(const struct elf_file *elf, void (*visit)(const struct extent *, void *),
                          void *context);

/* The same in no order, for a table that has no index, as in a static program. */
void unwind_entries_scan(const struct elf_file *elf, void (*visit)(const struct extent *, void *),
                         void *context);

/* Instructions during which the caller's frame starts `offset` above one register. */
struct unwind_row {
    uint64_t start, end;
    unsigned base; /* the register's DWARF number */
    uint64_t offset;
};

/* Whether `test` holds for any row of an extent that starts as a called function. */
bool unwind_any_row(const struct elf_file *elf, const struct extent *extent,
                    bool (*test)(const struct unwind_row *, void *), void *context);
