/* What a file's unwind table (.eh_frame) says about its code. */
#pragma once

#include "collector/elf_file.h"

enum frame {
    FRAME_UNKNOWN, /* the table does not cover it */
    FRAME_CALLED,  /* it starts as a function that was just called */
    FRAME_OTHER,
};

/* A stretch of code that starts with an instruction: a function, or a part of one. */
struct extent {
    uint64_t start, end;
    enum frame frame;
};

/* Visits the extents in the table, in order of address. */
void frames_visit(const struct elf_file *elf, void (*visit)(const struct extent *, void *),
                  void *context);
