#include "tools/phprof/top/screen.h"

#include "lib/text/escape.h"
#include "tools/phprof/top/lines.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>

enum { TITLE_LINE, STATUS_LINE, HEADER_LINE = 3, LINES_AROUND_ROWS = 5 };

/* The share comes first. The other columns follow from left to right. */
void screen_step_sort(struct screen *screen, int step) {
    enum figure sorts[BY_NAME + 1] = {BY_SHARE};
    size_t at = 0, count = 1;
    EACH_FIGURE (figure)
        if (figures[figure].in_top && figure != FIGURE_SELF_CPU)
            sorts[count++] = figure;
    sorts[count++] = BY_NAME;
    while (at + 1 < count && sorts[at] != screen->sort)
        at++;
    screen->sort = sorts[(at + count + step) % count];
    screen->first_row = 0;
}

long screen_page_rows(void) {
    return LINES > LINES_AROUND_ROWS ? LINES - LINES_AROUND_ROWS : 1;
}

/* A line that is too long runs into the next, which is cleared before it is drawn. */
static void put_line(int line, attr_t look, const char *text, size_t size) {
    if (move(line, 0) == ERR)
        return;
    clrtobot();
    addnstr(text, (int)size);
    mvchgat(line, 0, -1, look, 0, NULL);
}

/* `text` holds users' bytes. */
static void show_line(int line, attr_t look, const struct buffer *text) {
    struct buffer safe = {0};
    escape_terminal(&safe, buffer_text(text));
    put_line(line, look, buffer_text(&safe), safe.size);
    buffer_free(&safe);
}

static void draw_keys(const struct screen *screen) {
    struct buffer text = {0};
    if (screen->typing)
        buffer_printf(&text, "Filter: %s_", buffer_text(&screen->filter));
    else
        buffer_printf(&text, "q quit  s sort  / filter  p %s  c %s  arrows scroll",
                      screen->paused ? "go on" : "pause",
                      screen->cumulative ? "interval" : "cumulative");
    show_line(LINES - 1, screen->typing ? A_BOLD : A_DIM, &text);
    buffer_free(&text);
}

void screen_draw(struct screen *screen, struct watch *watch) {
    struct style style = {.width = COLS, .unicode = MB_CUR_MAX > 1};
    bool cumulative = screen->cumulative || !watch->interval_s || !watch_is_running(watch);
    struct lines lines = lines_of(screen, watch, &style, cumulative, screen_page_rows());
    show_line(TITLE_LINE, A_BOLD, &lines.title);
    show_line(STATUS_LINE, A_NORMAL, &lines.status);
    put_line(HEADER_LINE - 1, A_NORMAL, "", 0);
    int line = HEADER_LINE;
    for (const char *start = lines.table.bytes, *end; (end = strchr(start, '\n'));
         start = end + 1, line++)
        put_line(line, line == HEADER_LINE && lines.has_rows ? A_REVERSE : A_NORMAL, start,
                 end - start);
    lines_free(&lines);
    draw_keys(screen);
    refresh();
}
