/* Names for formats that know a function by its name alone: no two functions share a label. */
#pragma once

#include "collector/profile/profile.h"

/* One line of valid UTF-8 that cannot steer a terminal: "name", then " [which]" where another
 * function has that name, then " [estimated]" if asked for. */
struct label {
    struct buffer text;
    size_t name_size;
    unsigned detail; /* 0 without a "which" */
};

struct label_rules {
    bool mark_estimates;
    void (*respell)(struct buffer *text); /* in place, for a format that cannot escape; or NULL */
};

/* One for each function. */
struct label *labels_of(struct profile *profile, struct label_rules rules);
void labels_free(struct label *labels, const struct profile *profile);
