#include "collector/report/frame.h"
#include "tools/debug_info.h"
#include "tools/groups.h"
#include "tools/views/shares.h"
#include "tools/views/view.h"

#include <math.h>
#include <string.h>

enum {
    CALLER = SHARE_COLUMN_COUNT,
    TIMED_CALLER,
    FILE_PATH,
    LINE,
    SITE,
    SHOWN_SITE,
    SHOWN_NAME,
    COLUMNS
};

/* Of each function, where --top asks for an overview and --function for nothing more. */
enum { OVERVIEW_CALLERS = 8 };

struct callers {
    struct view *view;
    struct table table;
    ARRAY(struct call) calls; /* to the current function */
    struct buffer address, place;
};

static const struct site *site_of(const struct profile *profile, const struct call *call) {
    static const struct site unknown = {.module = NONE, .function = "", .file = ""};
    return call->site == NONE ? &unknown : &profile->sites.items[call->site];
}

/* Sites on one line are equal: a compiler often makes several from one call. */
static int by_place(const void *first, const void *second, void *profile) {
    const struct call *one = first, *other = second;
    const struct site *here = site_of(profile, one), *there = site_of(profile, other);
    if (one->caller != other->caller)
        return COMPARE(one->caller, other->caller);
    if (here->line != there->line)
        return COMPARE(here->line, there->line);
    if (!here->line)
        return COMPARE(one->site, other->site);
    int order = strcmp(here->file, there->file);
    return order ? order : strcmp(here->function, there->function);
}

static int heavier_first(const void *first, const void *second, void *sort) {
    const struct call *one = first, *other = second;
    if (*(const enum sort *)sort == SORT_CALLS || one->total_ns == other->total_ns)
        return COMPARE(other->calls, one->calls);
    return COMPARE(other->total_ns, one->total_ns);
}

static void gather(struct callers *callers, const struct groups *groups, uint32_t function) {
    struct profile *profile = callers->view->profile;
    callers->calls.count = 0;
    for (uint32_t i = groups->starts[function]; i < groups->starts[function + 1]; i++)
        ARRAY_PUSH(callers->calls, profile->calls.items[groups->rows[i].id]);
    struct call *calls = callers->calls.items;
    mem_sort(calls, callers->calls.count, sizeof *calls, by_place, profile);
    size_t kept = 0;
    ARRAY_EACH (call, callers->calls) {
        if (kept && !by_place(&calls[kept - 1], call, profile)) {
            calls[kept - 1].calls += call->calls;
            calls[kept - 1].total_ns += call->total_ns;
            calls[kept - 1].nested_ns += call->nested_ns;
        } else {
            calls[kept++] = *call;
        }
    }
    callers->calls.count = kept;
    mem_sort(calls, kept, sizeof *calls, heavier_first, &callers->view->selection.sort);
}

static void add_caller(struct callers *callers, const struct call *call, double all_ns, bool last) {
    struct view *view = callers->view;
    struct profile *profile = view->profile;
    const struct site *site = site_of(profile, call);
    buffer_clear(&callers->address);
    buffer_clear(&callers->place);
    if (call->site != NONE && view_is_text(view))
        spell_site(&callers->place, profile, site);
    else if (call->site != NONE)
        profile_spell_address(&callers->address, profile, site->module, site->offset);
    const char *timed = call->caller == NONE ? NULL : profile_function_name(profile, call->caller);
    const char *caller = *site->function ? site->function : timed;
    struct cell cells[COLUMNS] = {
        [CALLER].text = caller,
        [TIMED_CALLER].text = timed,
        [FILE_PATH].text = site->line ? site->file : NULL,
        [LINE].number = site->line ? (double)site->line : NAN,
        [SITE].text = call->site == NONE ? NULL : buffer_text(&callers->address),
        [SHOWN_SITE] = {.text = buffer_text(&callers->place), .tone = TONE_FAINT},
        [SHOWN_NAME] = {.text = caller ? caller : "(no name)",
                        .indent = branch_line(&view->style, last)},
    };
    /* Recursive calls add nothing to the total. */
    double total_ns = call->total_ns == 0 && call->nested_ns > 0 ? NAN : call->total_ns;
    share_cells(cells, profile, &(struct share){call->callee, call->calls, total_ns, NAN},
                total_ns / all_ns);
    cells[SHARE_MEAN].number = share_figure(
        profile, &(struct share){call->callee, call->calls, call->total_ns + call->nested_ns, NAN},
        SORT_MEAN);
    table_add_row(&callers->table, cells);
}

static void add_omitted(struct callers *callers, size_t count) {
    struct buffer text = {0};
    buffer_printf(&text, "and %s more places (--function shows all)",
                  show_count((double)count).text);
    table_add_detail(&callers->table, text.bytes, "", "");
    buffer_free(&text);
}

static void add_function(struct callers *callers, uint32_t index) {
    struct view *view = callers->view;
    double all_ns = 0;
    ARRAY_EACH (call, callers->calls)
        all_ns += call->total_ns;
    if (view_is_text(view) && callers->calls.count) {
        const struct function *function = &view->profile->functions.items[index];
        struct cell cells[COLUMNS] = {0};
        share_cells(cells, view->profile,
                    &(struct share){index, function->calls, function->total_ns, NAN}, NAN);
        cells[SHOWN_NAME] = (struct cell){.text = cells[SHARE_NAME].text, .tone = TONE_STRONG};
        table_add_detail(&callers->table, "", "", "");
        table_add_row(&callers->table, cells);
    }
    size_t count = callers->calls.count;
    bool overview = view_is_text(view) && view->selection.top && !view->selection.chosen;
    size_t shown = overview && count > OVERVIEW_CALLERS + 1 ? OVERVIEW_CALLERS : count;
    for (size_t i = 0; i < shown; i++)
        add_caller(callers, &callers->calls.items[i], all_ns, i + 1 == shown);
    if (shown < count)
        add_omitted(callers, count - shown);
    view_flush(view);
}

/* Also looks up the sites of the calls that are grouped. */
static struct groups group_by_callee(struct profile *profile, const struct rows *functions) {
    bool *shown = mem_zeroed(profile->functions.count, sizeof *shown);
    bool *sites = mem_zeroed(profile->sites.count, sizeof *sites);
    uint32_t *callees = mem_zeroed(profile->calls.count, sizeof *callees);
    ARRAY_EACH (row, functions->list)
        shown[row->function] = true;
    for (size_t i = 0; i < profile->calls.count; i++) {
        const struct call *call = &profile->calls.items[i];
        callees[i] = shown[call->callee] ? call->callee : NONE;
        if (shown[call->callee] && call->site != NONE)
            sites[call->site] = true;
    }
    debug_info_locate_sites(profile, sites);
    struct groups groups = groups_of(callees, profile->calls.count, profile->functions.count);
    mem_free(shown);
    mem_free(sites);
    mem_free(callees);
    return groups;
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
    share_columns(columns);
    hide_columns(columns, SHARE_SELF, SHARE_SELF);
    hide_columns(columns, SHARE_SELF_ESTIMATED, SHARE_SELF_ESTIMATED);
    columns[SHARE_PERCENT].spare = 2;
    columns[SHARE_CALLS].spare = 0;
    struct rows functions;
    size_t omitted = view_functions(view, KIND_REGION, &functions);
    struct groups groups = group_by_callee(view->profile, &functions);
    struct callers callers = {.view = view,
                              .table = table_begin(&view->out, &view->style, columns, COLUMNS)};
    ARRAY_EACH (row, functions.list) {
        gather(&callers, &groups, row->function);
        add_function(&callers, row->function);
    }
    view_end_table(view, &callers.table, "There are no calls to show.");
    frame_omitted(&view->out, &view->style, omitted, "function", "functions");

    mem_free(functions.list.items);
    mem_free(callers.calls.items);
    groups_free(&groups);
    buffer_free(&callers.address);
    buffer_free(&callers.place);
}
