/* What the formats of `phprof export` share. */
#pragma once

#include "collector/analysis/measure.h"
#include "tools/phprof/common/command.h"
#include "tools/phprof/common/output.h"

/* What a format that repeats long names may come to, unless it is unabridged. */
enum { MOST_EXPORT_BYTES = 16000000 };

struct export {
    struct profile *profile;
    const bool *chosen; /* for each function */
    bool focused;       /* --function has cut the call tree */
    struct measure measure;
    enum figure weight; /* of a folded stack: self time, or one of its parts */
    bool unabridged;
    ARRAY(const char *) caveats; /* sentences that the reader should know, with users' bytes */
    struct output output;
    struct buffer text; /* not yet written */
};

void export_add_number(struct export *export, const char *prefix, uint64_t number);

/* For each function, its calls that no path has, as those that the overview only counted. The
 * caller frees the result. */
uint64_t *export_pathless_calls(const struct export *export);

void export_pprof(struct export *export);
void export_callgrind(struct export *export);
void export_folded(struct export *export);
void export_trace(struct export *export);
void export_openmetrics(struct export *export);
