#include "collector/run/standing_order.h"

#include "collector/tables/clock.h"
#include "collector/tables/control.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A link, since one system call reads it, with no descriptor. */
#define ORDER_PATH "%s/.order"

enum { PAUSES = 1, ORDER_TEXT_SIZE = 17 };

uint64_t standing_order_make(bool pauses) {
    return system_ns(CLOCK_REALTIME) << 1 | (pauses ? PAUSES : 0);
}

uint64_t standing_order_read(const struct run *run) {
    if (!run->identity)
        return 0;
    struct buffer path = {0};
    char text[ORDER_TEXT_SIZE] = "";
    buffer_printf(&path, ORDER_PATH, run->folder);
    (void)!readlink(path.bytes, text, sizeof text - 1);
    buffer_free(&path);
    return strtoull(text, NULL, 16);
}

bool standing_order_write(const struct run *run, uint64_t order) {
    struct buffer path = {0}, draft = {0};
    char text[ORDER_TEXT_SIZE];
    snprintf(text, sizeof text, "%" PRIx64, order);
    buffer_printf(&path, ORDER_PATH, run->folder);
    buffer_printf(&draft, ORDER_PATH "-%s", run->folder, text);
    bool written = !symlink(text, draft.bytes) && !rename(draft.bytes, path.bytes);
    buffer_free(&path);
    buffer_free(&draft);
    return written;
}

void standing_order_obey(struct tables_header *tables, uint64_t order) {
    (order & PAUSES ? control_pause : control_resume)(tables);
    __atomic_store_n(&tables->last_order, order, __ATOMIC_RELEASE);
}

/* A newer order may have reached the tables just before the one that was read here. */
void standing_order_catch_up(const struct run *run, struct tables_header *tables, uint64_t known) {
    tables->last_order = known;
    for (uint64_t order; (order = standing_order_read(run)) && order != known; known = order)
        standing_order_obey(tables, order);
}
