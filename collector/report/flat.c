#include "collector/report/flat.h"

#include "collector/analysis/outside.h"
#include "collector/profile/twins.h"
#include "collector/report/counters.h"
#include "collector/report/envelope.h"
#include "collector/report/probe_cost.h"
#include "collector/report/ranks.h"
#include "collector/report/side_tables.h"
#include "collector/report/teams.h"
#include "lib/text/table.h"

#include <math.h>
#include <string.h>

enum { SUMMARY_ROWS = 10 };
enum { SELDOM_WANTED = 10 }; /* columns as spare as this are only for --wide */

/* clang-format off */
enum {
    NAME, MODULE, KIND, SHOWN_SHARE, BAR, SHOWN_SELF_CPU, SHOWN_CPU,
    FIGURES, /* one column for each that comes before FIGURE_SELF_CPU */
    SELF_PROBE = FIGURES + FIGURE_SELF_CPU, TOTAL_PROBE, SYMBOL,
    RANK_MIN, RANK_MEAN, RANK_MAX, SLOWEST_RANK, TWINS,
    LATER_FIGURES,
    THREAD_MIN = LATER_FIGURES + FIGURE_COUNT - FIGURE_SELF_CPU,
    THREAD_MEAN, THREAD_MAX, SLOWEST_THREAD,
    SHOWN_PROBE, SHOWN_TWINS, SHOWN_MODULE, SHOWN_NAME, COLUMNS
};
/* clang-format on */

static const struct column own_columns[COLUMNS] = {
    [NAME] = {.key = "name", .type = COLUMN_TEXT},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT},
    [KIND] = {.key = "kind", .type = COLUMN_TEXT},
    [SHOWN_SHARE] = {.title = "Share", .type = COLUMN_PERCENT},
    [BAR] = {.title = "", .type = COLUMN_BAR, .spare = 3},
    [SELF_PROBE] = {.key = "self_probe", .type = COLUMN_TIME},
    [TOTAL_PROBE] = {.key = "total_probe", .type = COLUMN_TIME},
    [SYMBOL] = {.key = "symbol", .type = COLUMN_TEXT},
    [RANK_MIN] = {.key = "rank_min", .type = COLUMN_TIME},
    [RANK_MEAN] = {.key = "rank_mean", .type = COLUMN_TIME},
    [RANK_MAX] = {.key = "rank_max", .type = COLUMN_TIME},
    [SLOWEST_RANK] = {.key = "slowest_rank", .type = COLUMN_ID},
    [TWINS] = {.key = "twins", .type = COLUMN_TEXT},
    [THREAD_MIN] = {.key = "thread_min", .type = COLUMN_TIME},
    [THREAD_MEAN] = {.key = "thread_mean", .type = COLUMN_TIME},
    [THREAD_MAX] = {.key = "thread_max", .type = COLUMN_TIME},
    [SLOWEST_THREAD] = {.key = "slowest_thread", .type = COLUMN_ID},
    [SHOWN_PROBE] = {.title = "Probe", .type = COLUMN_PERCENT, .spare = 9, .optional = true},
    [SHOWN_TWINS] = {.title = "Twins", .type = COLUMN_COUNT, .optional = true},
    [SHOWN_MODULE] = {.title = "Module", .type = COLUMN_TEXT, .spare = 5, .optional = true},
    [SHOWN_NAME] = {.title = "Function", .type = COLUMN_NAME},
};

/* Timers, spans and phases are outside the call tree, so each is a share of its own kind's total.
 */
enum section { SECTION_FUNCTIONS, SECTION_TIMERS, SECTION_SPANS, SECTION_PHASES, SECTION_COUNT };

struct flat {
    struct buffer *out;
    struct profile *profile;
    const struct style *style;
    struct column columns[COLUMNS];
    struct measure measure;
    double wholes_ns[SECTION_COUNT]; /* of the clock's time */
    bool is_by_share;
    struct probe_cost *costs;
    struct ranks ranks;
    struct teams teams;
};

static size_t column_of(enum figure figure) {
    return figure < FIGURE_SELF_CPU ? FIGURES + figure : LATER_FIGURES + figure - FIGURE_SELF_CPU;
}

static enum section section_of(const struct function *function) {
    return function->kind == KIND_PHASE   ? SECTION_PHASES
           : function->kind == KIND_TIMER ? SECTION_TIMERS
           : function->kind == KIND_SPAN  ? SECTION_SPANS
                                          : SECTION_FUNCTIONS;
}

static double part_ns(const struct function *function) {
    return function_figure(function, kind_is_in_tree(function->kind) ? FIGURE_SELF : FIGURE_TOTAL);
}

static struct flat flat_begin(struct buffer *out, struct profile *profile,
                              const struct style *style) {
    struct flat flat = {.out = out,
                        .profile = profile,
                        .style = style,
                        .measure = measure_of(profile),
                        .costs = probe_costs(profile),
                        .ranks = ranks_of(profile),
                        .teams = teams_of(profile)};
    memcpy(flat.columns, own_columns, sizeof own_columns);
    EACH_FIGURE (figure)
        flat.columns[column_of(figure)] = figure_column(figure);

    ARRAY_EACH (function, profile->functions)
        if (!isnan(part_ns(function)))
            flat.wholes_ns[section_of(function)] += part_ns(function);
    if (!flat.ranks.slowest)
        hide_columns(flat.columns, RANK_MIN, SLOWEST_RANK);
    if (!flat.teams.spreads)
        hide_columns(flat.columns, THREAD_MIN, SLOWEST_THREAD);
    return flat;
}

static void flat_end(struct flat *flat) {
    ranks_remark(flat->out, &flat->ranks, flat->profile, flat->style);
    teams_remark(flat->out, &flat->teams, flat->profile, flat->style);
    mem_free(flat->teams.spreads);
    mem_free(flat->costs);
    ranks_free(&flat->ranks);
}

static void fill_shares(const struct flat *flat, struct cell *cells,
                        const struct function *function) {
    struct cell *of_clock = &cells[column_of(FIGURE_PERCENT)];
    struct cell *of_cpu = &cells[column_of(FIGURE_CPU_PERCENT)];
    *of_clock = (struct cell){.number = part_ns(function) / flat->wholes_ns[section_of(function)],
                              .estimated = function->self_estimated};
    cells[SHOWN_SELF_CPU] = cells[column_of(FIGURE_SELF_CPU)];
    cells[SHOWN_CPU] = cells[column_of(FIGURE_CPU)];
    *of_cpu = cells[SHOWN_SELF_CPU];
    of_cpu->number = measure_cpu_share(&flat->measure, of_cpu->number);
    cells[SHOWN_SHARE] = cells[BAR] =
        flat->measure.is_running && kind_is_in_tree(function->kind) ? *of_cpu : *of_clock;
}

static void add_row(const struct flat *flat, struct table *table, uint32_t index) {
    const struct function *function = &flat->profile->functions.items[index];
    struct probe_cost cost =
        function_is_timed(function) ? flat->costs[index] : (struct probe_cost){NAN, NAN};
    struct buffer twins = {0};
    twins_spell(&twins, function, SIZE_MAX);
    struct cell cells[COLUMNS] = {
        [NAME].text = profile_function_name(flat->profile, index),
        [MODULE].text = profile_module_name(flat->profile, function->module),
        [KIND].text = kind_names[function->kind],
        [SYMBOL].text = function->symbol,
        [TWINS].text = twins.bytes,
        [SHOWN_TWINS].number = function->twins ? (double)twins_count(function) : NAN,
        [SELF_PROBE].number = cost.self_ns,
        [TOTAL_PROBE].number = cost.total_ns,
        [SHOWN_PROBE].number = cost.self_ns / function->self_ns,
    };
    EACH_FIGURE (figure)
        cells[column_of(figure)] = figure_cell(function, figure);
    cells[column_of(FIGURE_ERRORS)].number =
        errors_shown(cells[column_of(FIGURE_ERRORS)].number, flat->style);
    cells[SHOWN_PROBE].tone = cells[SHOWN_PROBE].number >= 0.5 ? TONE_WARNING : TONE_FAINT;
    fill_shares(flat, cells, function);
    cells[SHOWN_MODULE] = (struct cell){.text = cells[MODULE].text, .tone = TONE_FAINT};
    cells[SHOWN_NAME] = cells[NAME];
    if (flat->ranks.slowest)
        spread_cells(&flat->ranks.spreads[index], &cells[RANK_MIN]);
    if (flat->teams.spreads)
        spread_cells(&flat->teams.spreads[index], &cells[THREAD_MIN]);
    table_add_row(table, cells);
    buffer_free(&twins);
}

static bool span_modules(const struct profile *profile, const struct row *rows, size_t count) {
    const struct function *functions = profile->functions.items;
    uint32_t seen = NONE;
    for (size_t i = 0; i < count; i++) {
        uint32_t module = functions[rows[i].function].module;
        if (module != NONE && seen != NONE && module != seen)
            return true;
        seen = module == NONE ? seen : module;
    }
    return false;
}

static void add_table(struct flat *flat, const struct row *rows, size_t count) {
    if (flat->style->most_columns && !span_modules(flat->profile, rows, count))
        hide_columns(flat->columns, SHOWN_MODULE, SHOWN_MODULE);
    struct table table = table_begin(flat->out, flat->style, flat->columns, COLUMNS);
    for (size_t i = 0; i < count; i++)
        add_row(flat, &table, rows[i].function);
    table_end(&table);
}

static void choose_mark_columns(struct flat *flat, const char *title) {
    struct column *columns = flat->columns;
    EACH_FIGURE (figure) {
        columns[column_of(figure)].title =
            kind_has_figure(KIND_PHASE, figure) && columns[column_of(figure)].key
                ? figures[figure].heading
                : NULL;
        if (columns[column_of(figure)].spare)
            columns[column_of(figure)].spare = figures[figure].spare;
    }
    hide_columns(columns, SHOWN_SELF_CPU, SHOWN_CPU);
    columns[SHOWN_PROBE].title = NULL;
    columns[SHOWN_NAME].title = title;
    columns[column_of(FIGURE_MIN)].spare = columns[column_of(FIGURE_MAX)].spare + 1;
    columns[column_of(FIGURE_GEOMEAN)].spare = columns[column_of(FIGURE_P50)].spare - 1;
}

/* Running time stands beside the share, and makes wall time less telling. */
static void show_running_time(struct flat *flat) {
    struct column *columns = flat->columns;
    struct column *self = &columns[column_of(FIGURE_SELF_CPU)];
    struct column *total = &columns[column_of(FIGURE_CPU)];
    columns[SHOWN_SELF_CPU] = (struct column){NULL, self->title, COLUMN_TIME, self->spare, true};
    columns[SHOWN_CPU] = (struct column){NULL, total->title, COLUMN_TIME, total->spare, true};
    self->title = total->title = NULL;
    columns[column_of(FIGURE_TOTAL)].spare = SELDOM_WANTED - 2;
    columns[column_of(FIGURE_SELF)].spare = SELDOM_WANTED;
    columns[column_of(FIGURE_RELATIVE_ERROR)].spare = SELDOM_WANTED;
}

static void choose_function_columns(struct flat *flat, enum figure sort) {
    EACH_FIGURE (figure) {
        struct column *column = &flat->columns[column_of(figure)];
        if (figures[figure].kinds == 1U << KIND_PHASE) /* the phases view has these */
            hide_columns(column, 0, 0);
        column->optional = true;
    }
    if (flat->measure.is_running)
        show_running_time(flat);
    if (sort != BY_NAME)
        flat->columns[column_of(sort)].spare = 0;
    if (sort == FIGURE_CPU)
        flat->columns[SHOWN_CPU].spare = 0;
    for (size_t i = 0; flat->style->most_columns && i < COLUMNS; i++)
        if (flat->columns[i].spare >= SELDOM_WANTED)
            flat->columns[i].title = NULL;
}

static void add_section(struct flat *flat, enum section section, const struct rows *all,
                        const struct selection *selection) {
    static const char *const titles[] = {"Function", "Timer", "Span", "Phase"};
    static const char *const one[] = {"function", "timer", "span", "phase"};
    static const char *const many[] = {"functions", "timers", "spans", "phases"};
    struct rows rows = {0};
    ARRAY_EACH (row, all->list)
        if (section_of(&flat->profile->functions.items[row->function]) == section)
            ARRAY_PUSH(rows.list, *row);
    if (section != SECTION_FUNCTIONS)
        choose_mark_columns(flat, titles[section]);
    size_t shown = top_count(selection, rows.list.count);
    for (size_t i = 0; i < shown && shown < rows.list.count; i++) /* --top counts functions */
        shown += function_is_outside(&flat->profile->functions.items[rows.list.items[i].function]);
    add_table(flat, rows.list.items, shown);
    size_t omitted = 0;
    for (size_t i = shown; i < rows.list.count; i++)
        omitted +=
            !function_is_outside(&flat->profile->functions.items[rows.list.items[i].function]);
    report_omitted(flat->out, flat->style, omitted, one[section], many[section]);
    if (section == SECTION_FUNCTIONS && flat->is_by_share)
        side_tables_add(flat->out, flat->profile, flat->style, selection);
    mem_free(rows.list.items);
}

static void add_text(struct flat *flat, const struct rows *rows,
                     const struct selection *selection) {
    bool present[SECTION_COUNT] = {0}, first = true;
    ARRAY_EACH (row, rows->list)
        present[section_of(&flat->profile->functions.items[row->function])] = true;
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        if (!present[section])
            continue;
        buffer_add_text(flat->out, first ? "" : "\n");
        add_section(flat, section, rows, selection);
        first = false;
    }
    if (flat->profile->counters.count && !selection->chosen) {
        buffer_add_text(flat->out, first ? "" : "\n");
        counters_table(flat->out, flat->profile, flat->style, selection->top);
    } else if (first) {
        buffer_add_text(flat->out, "No calls were recorded.\n");
    }
    if (!first && flat->ranks.slowest)
        ranks_text(flat->out, &flat->ranks, flat->profile, flat->style, rows->list.items,
                   top_count(selection, rows->list.count));
    if (flat->teams.spreads)
        teams_text(flat->out, &flat->teams, flat->profile, flat->style, rows, selection->top);
}

void flat_functions(struct buffer *out, struct profile *profile, const struct style *style,
                    const struct selection *selection) {
    if (style->format == FORMAT_TEXT && !selection->chosen)
        outside_add(profile, OUTSIDE_IN_TEXT);
    struct flat flat = flat_begin(out, profile, style);
    enum figure sort = measure_sort(&flat.measure, selection->sort);
    struct rows rows = select_functions(profile, &(struct selection){selection->chosen, sort, 0});
    flat.is_by_share = sort == flat.measure.self;
    choose_function_columns(&flat, sort);
    if (style->format == FORMAT_TEXT)
        add_text(&flat, &rows, selection);
    else
        add_table(&flat, rows.list.items, top_count(selection, rows.list.count));
    if (style->format == FORMAT_JSON) {
        buffer_add_text(out, ",\n\"counters\": ");
        counters_table(out, profile, style, 0);
    }
    mem_free(rows.list.items);
    flat_end(&flat);
    outside_remove(profile);
}

void flat_phases(struct buffer *out, struct profile *profile, const struct style *style,
                 const struct rows *phases) {
    struct flat flat = flat_begin(out, profile, style);
    choose_mark_columns(&flat, "Phase");
    add_table(&flat, phases->list.items, phases->list.count);
    flat_end(&flat);
}

void flat_summary(struct buffer *out, struct profile *profile, const struct style *style) {
    struct style fitted = summary_style(style);
    report_heading(out, profile, &fitted, "[phprof] ");
    flat_functions(out, profile, &fitted,
                   &(struct selection){.sort = BY_SHARE, .top = SUMMARY_ROWS});
    report_end(out, profile, style, true);
}
