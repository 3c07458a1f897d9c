/* Each function's figures and histogram. */
#include "collector/analysis/modules.h"
#include "collector/analysis/outside.h"
#include "collector/analysis/waits.h"
#include "collector/profile/twins.h"
#include "collector/report/probe_cost.h"
#include "lib/text/escape.h"
#include "tools/phprof/html/sections.h"
#include "tools/phprof/views/bins.h"

#include <math.h>
#include <string.h>

enum { LABEL_COLUMNS = 48 };

void sheet_names_add(struct sheet_names *names, const char *name) {
    struct buffer safe = {0};
    buffer_add_text(&safe, "");
    escape_terminal(&safe, name);
    ARRAY_PUSH(names->list, (struct short_name){.name = safe.bytes, .columns = LABEL_COLUMNS});
}

void sheet_name(struct sheet *sheet, struct sheet_names *names) {
    if (!sheet->row_count)
        shorten_names(names->list.items, names->list.count);
    struct short_name *name = &names->list.items[sheet->row_count];
    sheet_text(sheet, "name", name->name);
    sheet_text(sheet, "short_name", buffer_text(&name->label));
    mem_free((char *)name->name);
    buffer_free(&name->label);
    if (sheet->row_count + 1 == names->list.count)
        mem_free(names->list.items);
}

void sheet_figures(struct sheet *sheet, const struct function *function) {
    EACH_FIGURE (figure) {
        bool is_fine =
            figures[figure].unit == COLUMN_TIME && figures[figure].merging == MERGE_DERIVED;
        if (figures[figure].key)
            (is_fine ? sheet_decimal : sheet_number)(sheet, figures[figure].key,
                                                     function_own_figure(function, figure));
    }
}

void page_add_figures(struct page *page) {
    static const char *const places[] = {"details", "spare", "minor", ""};
    struct sheet sheet = {0};
    EACH_FIGURE (figure) {
        const struct figure_row *row = &figures[figure];
        if (!row->key || !row->heading)
            continue;
        sheet_text(&sheet, "key", row->key);
        sheet_text(&sheet, "heading", row->heading);
        sheet_text(&sheet, "meaning", row->meaning);
        sheet_text(&sheet, "unit",
                   row->unit == COLUMN_TIME   ? "time"
                   : row->unit == COLUMN_SIZE ? "memory"
                                              : "count");
        sheet_text(&sheet, "place", places[row->in_page]);
        sheet_number(&sheet, "exact", row->exact);
        sheet_number(&sheet, "compared", row->in_diff);
        sheet_end_row(&sheet);
    }
    sheet_finish(&sheet, page, "figures");
}

static void add_bins(struct sheet *sheet, const struct durations *durations, uint32_t function) {
    struct bin bins[MOST_BINS];
    size_t count = durations_bins(durations, bins);
    for (const struct bin *bin = bins; bin < bins + count; bin++) {
        sheet_index(sheet, "function", function);
        sheet_number(sheet, "from", bin->from_ns);
        sheet_number(sheet, "to", bin->to_ns);
        sheet_number(sheet, "calls", bin->calls);
        sheet_number(sheet, "time", bin->time_ns);
        sheet_end_row(sheet);
    }
}

static void sheet_twins(struct sheet *sheet, const struct function *function) {
    struct buffer names = {0};
    twins_spell(&names, function, SIZE_MAX);
    sheet_text(sheet, "twins", buffer_text(&names));
    buffer_free(&names);
}

static void add_waits(struct page *page, struct profile *profile) {
    struct sheet sheet = {0};
    struct rows waits = select_waits(profile, NULL);
    ARRAY_EACH (row, waits.list) {
        sheet_index(&sheet, "function", row->function);
        sheet_end_row(&sheet);
    }
    mem_free(waits.list.items);
    sheet_finish(&sheet, page, "waits");
}

static void add_modules(struct page *page, const struct profile *profile, const bool *listed) {
    struct sheet sheet = {0};
    struct measure measure = measure_of(profile);
    struct modules modules =
        modules_of(profile, &measure, &(struct selection){listed, BY_SHARE, 0});
    ARRAY_EACH (module, modules.list) {
        sheet_text(&sheet, "name", module->name);
        sheet_index(&sheet, "busiest", module->busiest);
        sheet_number(&sheet, "calls", module->calls);
        sheet_number(&sheet, "self", module->self_ns);
        sheet_number(&sheet, "self_cpu", module->self_cpu_ns);
        sheet_number(&sheet, "kernel", module->kernel_ns);
        sheet_number(&sheet, "blocked", module->blocked_ns);
        sheet_end_row(&sheet);
    }
    mem_free(modules.list.items);
    sheet_finish(&sheet, page, "modules");
}

void page_add_functions(struct page *page, struct profile *profile, const bool *listed) {
    struct sheet sheet = {0}, bins = {0};
    struct probe_cost *costs = probe_costs(profile);
    struct sheet_names names = {0};
    for (uint32_t i = 0; i < profile->functions.count; i++)
        sheet_names_add(&names, profile_function_name(profile, i));
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        sheet_name(&sheet, &names);
        sheet_text(&sheet, "module", profile_module_name(profile, function->module));
        sheet_text(&sheet, "kind", function_is_outside(function) ? "" : kind_names[function->kind]);
        sheet_twins(&sheet, function);
        sheet_figures(&sheet, function);
        bool is_timed = function_is_timed(function);
        sheet_number(&sheet, "timed", is_timed);
        sheet_number(&sheet, "durations_estimated", figure_is_estimated(function, FIGURE_MEAN));
        sheet_number(&sheet, "self_probe", is_timed ? costs[i].self_ns : NAN);
        sheet_number(&sheet, "total_probe", is_timed ? costs[i].total_ns : NAN);
        sheet_number(&sheet, "listed", listed[i]);
        sheet_end_row(&sheet);
        if (is_timed)
            add_bins(&bins, &function->durations, i);
    }
    mem_free(costs);
    sheet_finish(&sheet, page, "functions");
    sheet_finish(&bins, page, "bins");
    add_waits(page, profile);
    add_modules(page, profile, listed);
}
