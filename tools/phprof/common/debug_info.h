/* What a profile leaves to its modules' files and their separate debug files. A file is used only
 * if its build id is the recorded one, and is never fetched over the network. */
#pragma once

#include "collector/profile/profile.h"

/* Gives stripped functions their symbols, and names those of source_names.h and openmp.h. */
void debug_info_name_functions(struct profile *profile);

/* Fills in the function (demangled), file and line of each site for which `wanted` is true, or of
 * all where it is NULL. What cannot be found stays empty, and a note says why. Stacks gain a
 * frame for each call that was inlined, so call it once, after all merging. */
void debug_info_locate_sites(struct profile *profile, const bool *wanted);

bool is_system_library(const char *path);

struct definition {
    const char *file; /* a whole path; empty if it is not known */
    uint32_t line;    /* or 0 */
};

/* For each function, where it is defined, if `wanted` is true for it or NULL. The caller frees
 * them. */
struct definition *debug_info_definitions(struct profile *profile, const bool *wanted);
