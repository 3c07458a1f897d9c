#include "collector/runs/directive.h"

#include "collector/tables/clock.h"
#include "collector/tables/control.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* It is a symbolic link, since one system call reads that, and needs no descriptor. */
#define DIRECTIVE_PATH "%s/.directive"

enum { PAUSES = 1, TEXT_SIZE = 17 };

uint64_t directive_make(bool pauses) {
    return system_ns(CLOCK_REALTIME) << 1 | (pauses ? PAUSES : 0);
}

uint64_t directive_read(const struct run *run) {
    if (!run->identity)
        return 0;
    char text[TEXT_SIZE] = "";
    (void)!readlink(path_printf(DIRECTIVE_PATH, run->folder).text, text, sizeof text - 1);
    return strtoull(text, NULL, 16);
}

bool directive_write(const struct run *run, uint64_t directive) {
    char text[TEXT_SIZE];
    snprintf(text, sizeof text, "%" PRIx64, directive);
    struct path draft = path_printf(DIRECTIVE_PATH "-%s", run->folder, text);
    return !symlink(text, draft.text) &&
           !rename(draft.text, path_printf(DIRECTIVE_PATH, run->folder).text);
}

void directive_obey(struct tables_header *tables, uint64_t directive) {
    (directive & PAUSES ? control_pause : control_resume)(tables);
    __atomic_store_n(&tables->last_directive, directive, __ATOMIC_RELEASE);
}

/* `phprof control` may give a newer directive between our reading one and obeying it, so we read
 * until nothing changes. */
void directive_catch_up(const struct run *run, struct tables_header *tables, uint64_t known) {
    tables->last_directive = known;
    for (uint64_t directive; (directive = directive_read(run)) && directive != known;
         known = directive)
        directive_obey(tables, directive);
}
