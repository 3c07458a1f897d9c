/* What the formats of `phprof export` share. */
#pragma once

#include "collector/profile/profile.h"
#include "tools/phprof/common/command.h"
#include "tools/phprof/common/output.h"

struct export {
    struct profile *profile;
    const bool *chosen;          /* for each function */
    bool focused;                /* --function has cut the call tree */
    ARRAY(const char *) caveats; /* sentences that the reader should know, with users' bytes */
    struct output output;
    struct buffer text; /* not yet written */
};

void export_add_number(struct export *export, const char *prefix, uint64_t number);

void export_pprof(struct export *export);
void export_callgrind(struct export *export);
void export_folded(struct export *export);
void export_trace(struct export *export);
void export_openmetrics(struct export *export);
