/* Lines of source, for the formats that can show figures beside them. */
#pragma once

#include "lib/base/map.h"
#include "tools/phprof/common/debug_info.h"

struct line_map {
    struct definition *definitions; /* for each function */
    struct map calls;
};

struct line_map line_map_of(struct profile *profile);
void line_map_free(struct line_map *lines);

/* The line in the caller's own code that made all these calls, or 0. Call paths do not know lines,
 * so the time of calls from several lines cannot be divided. */
uint32_t line_of_calls(const struct line_map *lines, uint32_t caller, uint32_t callee);

static inline uint64_t call_key(uint32_t caller, uint32_t callee) {
    return (uint64_t)caller << 32 | callee;
}
