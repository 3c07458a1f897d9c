#include "collector/analysis/callers.h"
#include "collector/report/envelope.h"
#include "tools/phprof/common/debug_info.h"
#include "tools/phprof/views/subtotals.h"
#include "tools/phprof/views/view.h"

#include <math.h>

enum {
    CALLER = SUBTOTAL_COLUMN_COUNT,
    TIMED_CALLER,
    FILE_PATH,
    LINE,
    SITE,
    SHOWN_SITE,
    SHOWN_NAME,
    RUNNING,
    COLUMNS = RUNNING + RUNNING_COLUMN_COUNT
};

/* How many callers of each function text shows with --top and without --function. */
enum { OVERVIEW_CALLERS = 8 };

struct listing {
    struct view *view;
    struct table table;
    struct callers callers;
    struct buffer address, place;
};

static const struct site *site_of(const struct profile *profile, const struct caller *call) {
    static const struct site unknown = {.module = NONE, .function = "", .file = ""};
    return call->site == NONE ? &unknown : &profile->sites.items[call->site];
}

/* `all` is the sum over the function's callers. */
static void add_caller(struct listing *listing, const struct caller *call,
                       const struct portion *all, bool last) {
    struct view *view = listing->view;
    struct profile *profile = view->profile;
    const struct site *site = site_of(profile, call);
    buffer_clear(&listing->address);
    buffer_clear(&listing->place);
    if (call->site != NONE && view_is_text(view))
        spell_site(&listing->place, profile, site);
    else if (call->site != NONE)
        profile_spell_address(&listing->address, profile, site->module, site->offset);
    const char *timed =
        call->function == NONE ? NULL : profile_function_name(profile, call->function);
    const char *caller = *site->function ? site->function : timed;
    struct cell cells[COLUMNS] = {
        [CALLER].text = caller,
        [TIMED_CALLER].text = timed,
        [FILE_PATH].text = site->line ? site->file : NULL,
        [LINE].number = site->line ? (double)site->line : NAN,
        [SITE].text = call->site == NONE ? NULL : buffer_text(&listing->address),
        [SHOWN_SITE] = {.text = buffer_text(&listing->place), .tone = TONE_FAINT},
        [SHOWN_NAME] = {.text = caller ? caller : "(no name)",
                        .indent = branch_line(&view->style, last)},
    };
    struct shares shares = {call->portion.total_ns / all->total_ns,
                            call->portion.cpu_ns / all->cpu_ns,
                            listing->callers.by_cpu[all->function]};
    subtotal_cells(cells, RUNNING, profile, &call->portion, shares);
    table_add_row(&listing->table, cells);
}

static void add_omitted(struct listing *listing, size_t count) {
    struct buffer text = {0};
    buffer_printf(&text, "and %s more places (--function shows all)",
                  show_count((double)count).text);
    table_add_detail(&listing->table, text.bytes, "", "");
    buffer_free(&text);
}

static void add_title(struct listing *listing, const struct portion *all) {
    struct view *view = listing->view;
    const struct function *function = &view->profile->functions.items[all->function];
    struct portion whole = portion_unknown(all->function);
    whole.calls = function_figure(function, FIGURE_CALLS);
    whole.total_ns = function_figure(function, FIGURE_TOTAL);
    whole.cpu_ns = function_figure(function, FIGURE_CPU);
    whole.mean_ns = function_figure(function, FIGURE_MEAN);
    whole.blocked_ns = function_figure(function, FIGURE_BLOCKED);
    whole.preempted_ns = function_figure(function, FIGURE_PREEMPTED);
    struct cell cells[COLUMNS] = {0};
    subtotal_cells(cells, RUNNING, view->profile, &whole, (struct shares){NAN, NAN, false});
    cells[SHOWN_NAME] = (struct cell){.text = cells[SUBTOTAL_NAME].text, .tone = TONE_STRONG};
    if (view->measure.is_running && !listing->callers.by_cpu[all->function] && all->total_ns > 0)
        cells[SHOWN_SITE] = (struct cell){.text = "by wall time", .tone = TONE_FAINT};
    table_add_detail(&listing->table, "", "", "");
    table_add_row(&listing->table, cells);
}

static void add_function(struct listing *listing, uint32_t index) {
    struct view *view = listing->view;
    size_t count = listing->callers.starts[index + 1] - listing->callers.starts[index];
    if (!count)
        return;
    const struct caller *calls = listing->callers.list.items + listing->callers.starts[index];
    struct portion all = portion_unknown(index);
    bool lacks_cpu = false;
    for (size_t i = 0; i < count; i++) {
        add_if_known(&all.total_ns, calls[i].portion.total_ns);
        add_if_known(&all.cpu_ns, calls[i].portion.cpu_ns);
        lacks_cpu |= isnan(calls[i].portion.cpu_ns) && calls[i].portion.total_ns > 0;
    }
    if (lacks_cpu)
        all.cpu_ns = NAN;
    if (view_is_text(view))
        add_title(listing, &all);
    bool overview = view_is_text(view) && view->selection.top && !view->selection.chosen;
    size_t shown = overview && count > OVERVIEW_CALLERS + 1 ? OVERVIEW_CALLERS : count;
    for (size_t i = 0; i < shown; i++)
        add_caller(listing, &calls[i], &all, i + 1 == shown);
    if (shown < count)
        add_omitted(listing, count - shown);
    view_drain(view);
}

static struct callers callers_of(struct view *view, const struct rows *functions) {
    struct profile *profile = view->profile;
    bool *shown = mem_zeroed(profile->functions.count, sizeof *shown);
    bool *sites = mem_zeroed(profile->sites.count, sizeof *sites);
    ARRAY_EACH (row, functions->list)
        shown[row->function] = true;
    ARRAY_EACH (call, profile->calls)
        if (shown[call->callee] && call->site != NONE)
            sites[call->site] = true;
    debug_info_locate_sites(profile, sites);
    struct callers callers =
        callers_by_line(profile, profile->sites.items, shown, view->selection.sort);
    mem_free(shown);
    mem_free(sites);
    return callers;
}

void view_callers(struct view *view) {
    struct column columns[COLUMNS] = {
        [CALLER] = {.key = "caller", .type = COLUMN_TEXT},
        [TIMED_CALLER] = {.key = "timed_caller", .type = COLUMN_TEXT},
        [FILE_PATH] = {.key = "file", .type = COLUMN_TEXT},
        [LINE] = {.key = "line", .type = COLUMN_ID},
        [SITE] = {.key = "site", .type = COLUMN_TEXT},
        [SHOWN_SITE] = {.title = "Called at", .type = COLUMN_PATH, .optional = true},
        [SHOWN_NAME] = {.title = "Function and callers", .type = COLUMN_NAME},
    };
    subtotal_columns(view, columns, RUNNING);
    hide_columns(columns, SUBTOTAL_SELF, SUBTOTAL_SELF);
    hide_columns(columns, SUBTOTAL_SELF_ESTIMATED, SUBTOTAL_SELF_ESTIMATED);
    hide_columns(columns, RUNNING + RUNNING_SELF_CPU, RUNNING + RUNNING_PREEMPTED);
    columns[SUBTOTAL_SHOWN_CPU].spare = 1;
    columns[SUBTOTAL_SHOWN_BLOCKED].spare = 6;
    columns[SUBTOTAL_TOTAL].spare = view->measure.is_running ? 3 : 0;
    columns[SUBTOTAL_MEAN].title = "Per call";
    columns[SUBTOTAL_SHOWN_SHARE].spare = 2;
    columns[SUBTOTAL_CALLS].spare = 0;
    struct rows functions;
    size_t omitted = view_functions(view, WANT_IN_TREE, &functions);
    struct listing listing = {.view = view,
                              .table = table_begin(&view->out, &view->style, columns, COLUMNS),
                              .callers = callers_of(view, &functions)};
    ARRAY_EACH (row, functions.list)
        add_function(&listing, row->function);
    view_end_table(view, &listing.table, "There are no calls to show.");
    report_omitted(&view->out, &view->style, omitted, "function", "functions");

    mem_free(functions.list.items);
    callers_free(&listing.callers);
    buffer_free(&listing.address);
    buffer_free(&listing.place);
}
