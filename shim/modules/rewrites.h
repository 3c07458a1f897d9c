/* In an attached process, other threads may be running any code. So edits to code are listed for
 * `phprof attach`, which writes and undoes them while all threads stand still. Inside the guard. */
#pragma once

#include "collector/tables/attachment.h"
#include "shim/arch/emit.h"
#include "shim/modules/module.h"

/* While it is set, code is only listed. Otherwise a new plugin's is also written at once. */
extern HIDDEN bool rewrites_are_postponed;

/* The changes to one module's code. */
struct code_change {
    ARRAY(struct edit) edits;
    ARRAY(struct rewrite_move) ways_out; /* each new jump, and its target */
};

void code_change_free(struct code_change *change);

/* Starts an empty list at `head`, and frees the last one. */
void rewrites_begin(uint64_t *head);
/* Before the code is changed, and after the module's origins are complete. */
void rewrites_add(const struct loaded_module *module, const struct code_change *change);
/* For executable pages of zeros, which the process may not write to. */
void rewrites_add_filling(const struct loaded_module *module, uintptr_t start, const uint8_t *bytes,
                          size_t size);
/* Before its journal is freed. */
void rewrites_note_unload(const struct journal *journal);
