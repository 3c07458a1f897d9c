#include "collector/runs/directive.h"

#include "collector/tables/clock.h"
#include "collector/tables/control.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A link, since one system call reads it, with no descriptor. */
#define DIRECTIVE_PATH "%s/.directive"

enum { PAUSES = 1, ORDER_TEXT_SIZE = 17 };

uint64_t directive_make(bool pauses) {
    return system_ns(CLOCK_REALTIME) << 1 | (pauses ? PAUSES : 0);
}

uint64_t directive_read(const struct run *run) {
    if (!run->identity)
        return 0;
    struct buffer path = {0};
    char text[ORDER_TEXT_SIZE] = "";
    buffer_printf(&path, DIRECTIVE_PATH, run->folder);
    (void)!readlink(path.bytes, text, sizeof text - 1);
    buffer_free(&path);
    return strtoull(text, NULL, 16);
}

bool directive_write(const struct run *run, uint64_t directive) {
    struct buffer path = {0}, draft = {0};
    char text[ORDER_TEXT_SIZE];
    snprintf(text, sizeof text, "%" PRIx64, directive);
    buffer_printf(&path, DIRECTIVE_PATH, run->folder);
    buffer_printf(&draft, DIRECTIVE_PATH "-%s", run->folder, text);
    bool written = !symlink(text, draft.bytes) && !rename(draft.bytes, path.bytes);
    buffer_free(&path);
    buffer_free(&draft);
    return written;
}

void directive_obey(struct tables_header *tables, uint64_t directive) {
    (directive & PAUSES ? control_pause : control_resume)(tables);
    __atomic_store_n(&tables->last_directive, directive, __ATOMIC_RELEASE);
}

/* A newer directive may have reached the tables just before the one that was read here. */
void directive_catch_up(const struct run *run, struct tables_header *tables, uint64_t known) {
    tables->last_directive = known;
    for (uint64_t directive; (directive = directive_read(run)) && directive != known;
         known = directive)
        directive_obey(tables, directive);
}
