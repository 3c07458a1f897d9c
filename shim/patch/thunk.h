/* Turns one planned patch into its thunk and the edits that lead there. */
#pragma once

#include "lib/code/plan.h"
#include "shim/modules/rewrites.h"

struct thunk_writer {
    struct loaded_module *module;
    const struct plan *plan;
    uint8_t *out;
    struct code_change change;
};

/* The most that thunk_write writes. */
size_t thunk_size(const struct patch *patch);

/* Write lenders before those that borrow from them. */
enum refusal thunk_write(struct thunk_writer *writer, const struct patch *patch);
