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
    COLUMNS
};

/* How many callers of each function text shows with --top and without --function. */
enum { OVERVIEW_CALLERS = 8 };

struct listing {
    struct view *view;
    struct table table;
    struct callers callers;
    struct buffer address, place;
};

static const struct site *site_of(const struct profile *profile, const struct call *call) {
    static const struct site unknown = {.module = NONE, .function = "", .file = ""};
    return call->site == NONE ? &unknown : &profile->sites.items[call->site];
}

static void add_caller(struct listing *listing, const struct call *call, double all_ns, bool last) {
    struct view *view = listing->view;
    struct profile *profile = view->profile;
    const struct site *site = site_of(profile, call);
    buffer_clear(&listing->address);
    buffer_clear(&listing->place);
    if (call->site != NONE && view_is_text(view))
        spell_site(&listing->place, profile, site);
    else if (call->site != NONE)
        profile_spell_address(&listing->address, profile, site->module, site->offset);
    const char *timed = call->caller == NONE ? NULL : profile_function_name(profile, call->caller);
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
    double total_ns = call_total_ns(call);
    subtotal_cells(cells, profile,
                   &(struct subtotal){call->callee, call->calls, total_ns, .self_ns = NAN},
                   total_ns / all_ns);
    cells[SUBTOTAL_MEAN].number =
        subtotal_figure(profile,
                        &(struct subtotal){call->callee, call->calls,
                                           call->total_ns + call->nested_ns, .self_ns = NAN},
                        FIGURE_MEAN);
    table_add_row(&listing->table, cells);
}

static void add_omitted(struct listing *listing, size_t count) {
    struct buffer text = {0};
    buffer_printf(&text, "and %s more places (--function shows all)",
                  show_count((double)count).text);
    table_add_detail(&listing->table, text.bytes, "", "");
    buffer_free(&text);
}

static void add_function(struct listing *listing, uint32_t index) {
    struct view *view = listing->view;
    const struct call *calls = listing->callers.calls + listing->callers.starts[index];
    size_t count = listing->callers.starts[index + 1] - listing->callers.starts[index];
    double all_ns = 0;
    for (size_t i = 0; i < count; i++)
        all_ns += calls[i].total_ns;
    if (view_is_text(view) && count) {
        const struct function *function = &view->profile->functions.items[index];
        struct cell cells[COLUMNS] = {0};
        subtotal_cells(
            cells, view->profile,
            &(struct subtotal){index, function->calls, function->total_ns, .self_ns = NAN}, NAN);
        cells[SHOWN_NAME] = (struct cell){.text = cells[SUBTOTAL_NAME].text, .tone = TONE_STRONG};
        table_add_detail(&listing->table, "", "", "");
        table_add_row(&listing->table, cells);
    }
    bool overview = view_is_text(view) && view->selection.top && !view->selection.chosen;
    size_t shown = overview && count > OVERVIEW_CALLERS + 1 ? OVERVIEW_CALLERS : count;
    for (size_t i = 0; i < shown; i++)
        add_caller(listing, &calls[i], all_ns, i + 1 == shown);
    if (shown < count)
        add_omitted(listing, count - shown);
    output_drain(&view->output, &view->out);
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
    subtotal_columns(columns);
    hide_columns(columns, SUBTOTAL_SELF, SUBTOTAL_SELF);
    hide_columns(columns, SUBTOTAL_SELF_ESTIMATED, SUBTOTAL_SELF_ESTIMATED);
    columns[SUBTOTAL_PERCENT].spare = 2;
    columns[SUBTOTAL_CALLS].spare = 0;
    struct rows functions;
    size_t omitted = view_functions(view, true, &functions);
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
