/* A comparison as text, CSV, JSON or Markdown. */
#pragma once

#include "lib/text/style.h"
#include "tools/phprof/diff/comparison.h"

struct presentation {
    const struct comparison *comparison;
    const char *paths[SIDE_COUNT];
    struct style style;
    size_t top;   /* rows of each verdict; 0 for all */
    double limit; /* of the gate; NaN for none */
};

/* What CSV has no place for goes to stderr, as does a failed gate in CSV and JSON. */
void present_comparison(struct buffer *out, const struct presentation *presentation);
