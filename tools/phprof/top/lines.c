#include "tools/phprof/top/lines.h"

#include "collector/analysis/outside.h"
#include "collector/analysis/snapshots.h"
#include "collector/analysis/values.h"
#include "collector/analysis/wrappers.h"
#include "collector/report/envelope.h"
#include "lib/text/table.h"
#include "tools/phprof/common/namesakes.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { SHARE, BAR, RATE, FIGURES, MODULE = FIGURES + FIGURE_COUNT, NAME, COLUMN_TOTAL };

static const struct column own_columns[COLUMN_TOTAL] = {
    [SHARE] = {.title = "Share", .type = COLUMN_PERCENT},
    [BAR] = {.title = "", .type = COLUMN_BAR, .spare = 7},
    [RATE] = {.title = "Calls/s", .type = COLUMN_COUNT},
    [MODULE] = {.title = "Module", .type = COLUMN_PATH, .spare = 8, .optional = true},
    [NAME] = {.title = "Function", .type = COLUMN_NAME},
};

static struct buffer title_of(const struct screen *screen, const struct watch *watch,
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
    return text;
}

static bool has_been_reset(const struct profile *profile) {
    ARRAY_EACH (process, profile->processes)
        if (process->resets)
            return true;
    return false;
}

static struct buffer status_of(const struct screen *screen, const struct watch *watch,
                               const struct style *style, bool cumulative,
                               const struct measure *measure) {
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
    return text;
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

/* Puts each function's values below it. The rows of functions get the id NONE. */
static struct rows with_values(struct rows functions, struct profile *profile,
                               const struct screen *screen) {
    enum { USUAL_VALUES = 8 };
    size_t most = screen->filter.size ? SIZE_MAX : USUAL_VALUES;
    struct value_groups groups = value_groups_of(
        profile,
        &(struct selection){NULL, screen->sort == BY_SHARE ? FIGURE_TOTAL : screen->sort, 0});
    struct rows rows = {0};
    ARRAY_EACH (row, functions.list) {
        ARRAY_PUSH(rows.list, (struct row){NONE, row->function, 0});
        ARRAY_EACH (group, groups.list)
            for (size_t i = 0;
                 group->function == row->function && i < MIN(group->rows.list.count, most); i++)
                ARRAY_PUSH(rows.list, group->rows.list.items[i]);
    }
    value_groups_free(&groups);
    mem_free(functions.list.items);
    return rows;
}

static void add_row(struct table *table, struct profile *profile, struct row row, double seconds,
                    const struct measure *measure) {
    const struct value *value = row.id == NONE ? NULL : &profile->values.items[row.id];
    const struct function *function = &profile->functions.items[row.function];
    struct cell cells[COLUMN_TOTAL] = {0};
    struct buffer name = {0};
    EACH_FIGURE (figure) {
        cells[FIGURES + figure] = figure_cell(function, figure);
        cells[FIGURES + figure].number =
            value ? value_figure(value, figure) : function_own_figure(function, figure);
    }
    cells[FIGURES + FIGURE_ERRORS].number =
        errors_shown(cells[FIGURES + FIGURE_ERRORS].number, table->style);
    cells[SHARE] = cells[FIGURES + measure->self];
    cells[SHARE].number /= measure->whole_ns;
    cells[BAR] = cells[SHARE];
    cells[RATE].number = seconds > 0 ? cells[FIGURES + FIGURE_CALLS].number / seconds : NAN;
    if (value) {
        buffer_printf(&name, "%s=%s", value->key, value->text);
        cells[NAME] = (struct cell){.text = name.bytes, .indent = "  ", .is_prose = true};
    } else {
        cells[MODULE].text = profile_module_name(profile, function->module);
        cells[NAME].text = profile_function_name(profile, row.function);
    }
    table_add_row(table, cells);
    buffer_free(&name);
}

static void choose_columns(struct column *columns, enum figure sort, const struct measure *measure,
                           bool with_calls) {
    memcpy(columns, own_columns, sizeof own_columns);
    EACH_FIGURE (figure) {
        int spare = figure == sort && figure != measure->self ? ALWAYS : figures[figure].in_top;
        if (figure == FIGURE_SELF && measure->is_running && sort != FIGURE_SELF)
            continue;
        if (spare && (with_calls || figure != FIGURE_CALLS)) {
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

static void add_table(struct lines *lines, struct screen *screen, struct watch *watch,
                      const struct style *style, bool cumulative, const struct measure *measure,
                      long most_rows) {
    struct profile *profile = cumulative ? &watch->snapshot : &watch->interval;
    double seconds =
        cumulative ? recorded_ns_between(&(struct profile){0}, profile) / 1e9 : watch->recorded_s;
    enum figure sort = measure_sort(measure, screen->sort);
    if (measure->is_running && !screen->filter.size)
        outside_add(profile, OUTSIDE_IN_GRAPHS);
    struct rows rows = with_values(choose_rows(screen, profile, sort), profile, screen);
    long count = (long)rows.list.count;
    screen->first_row = MAX(0, MIN(screen->first_row, count - most_rows));
    struct rows in_view = {0};
    if (count) {
        in_view.list.items = rows.list.items + screen->first_row;
        in_view.list.count = MIN(count, most_rows);
    }
    double began_s = seconds_now();
    namesakes_rename(profile, &in_view);
    watch->naming_s += seconds_now() - began_s;
    struct column columns[COLUMN_TOTAL];
    choose_columns(columns, sort, measure, cumulative || screen->is_batch);
    struct table table = table_begin(&lines->table, style, columns, COLUMN_TOTAL);
    ARRAY_EACH (row, in_view.list)
        add_row(&table, profile, *row, seconds, measure);
    table_end(&table);
    outside_remove(profile);
    if (!count)
        buffer_add_text(&lines->table,
                        screen->filter.size ? "No function matches.\n" : "No calls.\n");
    lines->has_rows = count;
    mem_free(rows.list.items);
}

struct lines lines_of(struct screen *screen, struct watch *watch, const struct style *style,
                      bool cumulative, long most_rows) {
    struct measure measure = measure_shown(watch, cumulative ? &watch->snapshot : &watch->interval);
    struct lines lines = {.title = title_of(screen, watch, style),
                          .status = status_of(screen, watch, style, cumulative, &measure)};
    add_table(&lines, screen, watch, style, cumulative, &measure, most_rows);
    return lines;
}

void lines_free(struct lines *lines) {
    buffer_free(&lines->title);
    buffer_free(&lines->status);
    buffer_free(&lines->table);
}
