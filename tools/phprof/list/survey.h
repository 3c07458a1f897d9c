/* Finds out which sources can time the functions of a program and of its libraries. */
#pragma once

#include "collector/settings/patterns.h"

struct finding {
    char *name, *symbol, *module;
    bool hook, interposed, patch;
    const char *reason; /* why it cannot be patched or timed, or NULL */
};

struct survey {
    ARRAY(struct finding) findings; /* by module, then by name */
};

/* With no patterns, covers the program's own functions and those that it imports. `path` may be a
 * library's. Fails if the file cannot be read. */
struct survey survey_make(const char *path, struct patterns *patterns);
void survey_free(struct survey *survey);
