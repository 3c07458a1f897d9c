/* What a file's unwind table (.eh_frame) says about its code. */
#pragma once

#include "collector/elf/elf_file.h"

enum frame {
    FRAME_UNKNOWN, /* the table does not cover it */
    FRAME_CALLED,  /* it starts as a function that was just called */
    FRAME_OTHER,
};

/* A stretch of code that starts with an instruction: a function, or a part of one. */
struct extent {
    uint64_t start, end;
    enum frame frame;
    bool has_landing_pads;
    uint64_t entry; /* the address of its entry in the table, or 0 */
};

/* Visits the extents in the table, in order of address. */
void frames_visit(const struct elf_file *elf, void (*visit)(const struct extent *, void *),
                  void *context);

/* Instructions during which the caller's frame starts `offset` above one register. */
struct frame_row {
    uint64_t start, end;
    unsigned base; /* the register's DWARF number */
    uint64_t offset;
};

/* Whether `test` holds for any row of an extent that starts as a called function. */
bool frames_any_row(const struct elf_file *elf, const struct extent *extent,
                    bool (*test)(const struct frame_row *, void *), void *context);
