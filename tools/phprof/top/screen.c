#include "tools/phprof/top/screen.h"

#include "collector/analysis/interval.h"
#include "collector/analysis/outside.h"
#include "collector/analysis/wrappers.h"
#include "collector/report/envelope.h"
#include "lib/text/escape.h"
#include "lib/text/table.h"

#include <curses.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { TITLE_LINE, STATUS_LINE, HEADER_LINE = 3, LINES_AROUND_ROWS = 5 };

enum { SHARE, BAR, RATE, FIGURES, MODULE = FIGURES + FIGURE_COUNT, NAME, COLUMN_TOTAL };

static const struct column own_columns[COLUMN_TOTAL] = {
    [SHARE] = {.title = "Share", .type = COLUMN_PERCENT},
    [BAR] = {.title = "", .type = COLUMN_BAR, .spare = 7},
    [RATE] = {.title = "Calls/s", .type = COLUMN_COUNT},
    [MODULE] = {.title = "Module", .type = COLUMN_PATH, .spare = 8, .optional = true},
    [NAME] = {.title = "Function", .type = COLUMN_NAME},
};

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

/* Frees `text`, which holds users' bytes. */
static void show_line(int line, attr_t look, struct buffer *text) {
    struct buffer safe = {0};
    escape_terminal(&safe, buffer_text(text));
    put_line(line, look, buffer_text(&safe), safe.size);
    buffer_free(&safe);
    buffer_free(text);
}

static void draw_title(const struct screen *screen, const struct watch *watch,
                       const struct style *style) {
    const struct profile *profile = &watch->snapshot;
    const struct process *named = profile_main_process(profile);
    size_t running = profile_count_ending(profile, ENDING_RUNNING);
    struct buffer text = {0};
    buffer_add_text(&text, screen->paused ? "phprof top: [paused] " : "phprof top: ");
    if (named)
        buffer_printf(&text, "%s (pid %u), ", path_name(named->program), named->pid);
    if (running)
        buffer_printf(&text, "%zu %s running for ", running,
                      plural(running, "process", "processes"));
    else
        buffer_add_text(&text, profile_count_ending(profile, ENDING_KILLED) ? "killed after "
                                                                            : "ended after ");
    buffer_add_text(&text, show_time(style, profile_wall_ns(profile)).text);
    show_line(TITLE_LINE, A_BOLD, &text);
}

static bool has_been_reset(const struct profile *profile) {
    ARRAY_EACH (process, profile->processes)
        if (process->resets)
            return true;
    return false;
}

static void draw_status(const struct screen *screen, const struct watch *watch,
                        const struct style *style, bool cumulative, const struct measure *measure) {
    struct buffer text = {0};
    if (cumulative)
        buffer_add_text(&text,
                        has_been_reset(&watch->snapshot) ? "Since the reset" : "Since the start");
    else
        buffer_printf(&text, "Last %s", show_time(style, watch->interval_s * 1e9).text);
    buffer_printf(&text, ", by %s", sort_name(measure_sort(measure, screen->sort)));
    if (measure->is_running)
        buffer_printf(&text, ", shares of %s of CPU time",
                      show_time(style, measure->whole_ns).text);
    else
        buffer_printf(&text, ", shares of %s", report_basis(&watch->snapshot));
    if (screen->filter.size)
        buffer_printf(&text, ", matching '%s'", screen->filter.bytes);
    if (profile_is_estimated(&watch->snapshot))
        buffer_add_text(&text, "; ~ is estimated");
    if (watch->problem.size)
        buffer_printf(&text, "; %s", watch->problem.bytes);
    show_line(STATUS_LINE, A_NORMAL, &text);
}

static struct rows choose_rows(const struct screen *screen, struct profile *profile,
                               enum figure sort) {
    const char *filter = buffer_text(&screen->filter);
    bool *chosen = mem_zeroed(profile->functions.count, sizeof *chosen);
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        chosen[i] = function->calls || function->total_ns > 0 || function->cpu_ns > 0;
        if (chosen[i] && *filter) {
            const char *name = profile_function_name(profile, i);
            chosen[i] = strcasestr(name, filter) || !fnmatch(filter, name, FNM_CASEFOLD);
        }
    }
    struct rows rows = select_functions(profile, &(struct selection){chosen, sort, 0});
    mem_free(chosen);
    return rows;
}

static void add_row(struct table *table, struct profile *profile, uint32_t index, double seconds,
                    const struct measure *measure) {
    const struct function *function = &profile->functions.items[index];
    struct cell cells[COLUMN_TOTAL] = {0};
    EACH_FIGURE (figure) {
        cells[FIGURES + figure] = figure_cell(function, figure);
        cells[FIGURES + figure].number = function_own_figure(function, figure);
    }
    cells[SHARE] = cells[FIGURES + measure->self];
    cells[SHARE].number /= measure->whole_ns;
    cells[BAR] = cells[SHARE];
    cells[RATE].number = seconds > 0 ? cells[FIGURES + FIGURE_CALLS].number / seconds : NAN;
    cells[MODULE].text = profile_module_name(profile, function->module);
    cells[NAME].text = profile_function_name(profile, index);
    table_add_row(table, cells);
}

static void choose_columns(struct column *columns, enum figure sort, const struct measure *measure,
                           bool cumulative) {
    memcpy(columns, own_columns, sizeof own_columns);
    EACH_FIGURE (figure) {
        int spare = figure == sort && figure != measure->self ? ALWAYS : figures[figure].in_top;
        if (figure == FIGURE_SELF && measure->is_running && sort != FIGURE_SELF)
            continue;
        if (spare && (cumulative || figure != FIGURE_CALLS)) {
            columns[FIGURES + figure] = figure_column(figure);
            columns[FIGURES + figure].spare = spare == ALWAYS ? 0 : spare;
            columns[FIGURES + figure].optional = figure != sort;
        }
    }
}

/* The kind of measure is the whole run's, so that it does not change in an idle interval. */
static struct measure measure_shown(const struct watch *watch, const struct profile *shown) {
    struct measure measure = measure_of(&watch->snapshot);
    if (!measure.is_running)
        return wall_measure_of(shown);
    measure.whole_ns = fmax(profile_cpu_ns(shown), 0);
    return measure;
}

static void draw_rows(struct screen *screen, struct watch *watch, const struct style *style,
                      bool cumulative, const struct measure *measure) {
    struct profile *profile = cumulative ? &watch->snapshot : &watch->interval;
    double seconds =
        cumulative ? recorded_ns_between(&(struct profile){0}, profile) / 1e9 : watch->recorded_s;
    enum figure sort = measure_sort(measure, screen->sort);
    if (measure->is_running && !screen->filter.size)
        outside_add(profile, OUTSIDE_IN_GRAPHS);
    struct rows rows = choose_rows(screen, profile, sort);
    long count = (long)rows.list.count;
    screen->first_row = MAX(0, MIN(screen->first_row, count - screen_page_rows()));
    struct column columns[COLUMN_TOTAL];
    choose_columns(columns, sort, measure, cumulative);
    struct buffer text = {0};
    struct table table = table_begin(&text, style, columns, COLUMN_TOTAL);
    for (long i = screen->first_row; i < count && i < screen->first_row + screen_page_rows(); i++)
        add_row(&table, profile, rows.list.items[i].function, seconds, measure);
    table_end(&table);
    outside_remove(profile);
    if (!count)
        buffer_add_text(&text, screen->filter.size ? "No function matches.\n" : "No calls.\n");
    int line = HEADER_LINE;
    for (const char *start = text.bytes, *end; (end = strchr(start, '\n')); start = end + 1, line++)
        put_line(line, line == HEADER_LINE && count ? A_REVERSE : A_NORMAL, start, end - start);
    buffer_free(&text);
    mem_free(rows.list.items);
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
}

void screen_draw(struct screen *screen, struct watch *watch) {
    struct style style = {.width = COLS, .unicode = MB_CUR_MAX > 1};
    bool cumulative = screen->cumulative || !watch->interval_s;
    struct measure measure = measure_shown(watch, cumulative ? &watch->snapshot : &watch->interval);
    draw_title(screen, watch, &style);
    draw_status(screen, watch, &style, cumulative, &measure);
    put_line(HEADER_LINE - 1, A_NORMAL, "", 0);
    draw_rows(screen, watch, &style, cumulative, &measure);
    draw_keys(screen);
    refresh();
}
