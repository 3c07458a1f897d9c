/* The text of one update of `phprof top`. */
#pragma once

#include "lib/text/style.h"
#include "tools/phprof/top/screen.h"

struct lines {
    struct buffer title, status; /* with users' bytes */
    struct buffer table;         /* safe to show */
    bool has_rows;
};

/* Keeps the screen's first row within the table. */
struct lines lines_of(struct screen *screen, struct watch *watch, const struct style *style,
                      bool cumulative, long most_rows);
void lines_free(struct lines *lines);
