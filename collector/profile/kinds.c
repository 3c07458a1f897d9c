#include "collector/profile/kinds.h"

const char *const kind_names[KIND_COUNT] = {"hook",  "symbol",  "patch", "region", "timer",
                                            "phase", "sampled", "span",  "counter"};
const char *const clock_names[CLOCK_COUNT] = {"tsc", "tsc-unordered", "monotonic", "cpu"};
