/* Shortens names that are shown together, so that different ones still read differently. */
#pragma once

#include "lib/base/buffer.h"

struct short_name {
    const char *name; /* which has been through escape_terminal */
    size_t columns;
    struct buffer label; /* the result; empty where the name fits. The caller frees it. */
};

/* Labels that would be alike end in a word in which their names differ, or else in a number. */
void shorten_names(struct short_name *names, size_t count);

static inline const char *short_name_text(const struct short_name *name) {
    return name->label.size ? name->label.bytes : name->name;
}
