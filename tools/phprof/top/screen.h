/* What `phprof top` shows. */
#pragma once

#include "collector/analysis/selection.h"
#include "tools/phprof/top/watch.h"

struct screen {
    enum figure sort;
    struct buffer filter;
    bool typing; /* keys go to the filter */
    bool paused;
    bool cumulative; /* the figures since the start, not the last interval's */
    bool is_batch;
    long first_row;
};

void screen_draw(struct screen *screen, struct watch *watch);
/* Sorts by the next column (1) or the one before (-1). */
void screen_step_sort(struct screen *screen, int step);
long screen_page_rows(void);
