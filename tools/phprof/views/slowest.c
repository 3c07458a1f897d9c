#include "collector/analysis/callees.h"
#include "collector/analysis/timeline.h"
#include "collector/report/envelope.h"
#include "tools/phprof/common/debug_info.h"
#include "tools/phprof/common/namesakes.h"
#include "tools/phprof/views/single_calls.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* clang-format off */
enum {
    NAME, MODULE, DURATION, START, RANK, PID, ESTIMATED = RANK + THREAD_CELLS, CALLED_AT, PATH,
    STACK, MOMENT, BLOCKED, PREEMPTED, INSIDE, MISSING, VALUE, SHOWN_NAME, COLUMNS
};
/* clang-format on */

static const struct column all_columns[COLUMNS] = {
    [NAME] = {.key = "name", .type = COLUMN_TEXT},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT},
    [DURATION] = {.key = "duration", .title = "Duration", .type = COLUMN_TIME},
    [START] = {.key = "start", .title = "Began at", .type = COLUMN_TIME, .spare = 3},
    [RANK] = THREAD_COLUMNS,
    [ESTIMATED] = {.key = "estimated", .type = COLUMN_FLAG},
    [CALLED_AT] = {.key = "called_at", .type = COLUMN_TEXT},
    [PATH] = {.key = "path", .type = COLUMN_TEXT},
    [STACK] = {.key = "stack", .type = COLUMN_TEXT},
    [MOMENT] = {.key = "start_unix_ns", .title = "Time of day", .type = COLUMN_TEXT},
    [BLOCKED] =
        {.key = "blocked", .title = "Blocked", .type = COLUMN_TIME, .spare = 1, .optional = true},
    [PREEMPTED] = {.key = "preempted",
                   .title = "Preempted",
                   .type = COLUMN_TIME,
                   .spare = 1,
                   .optional = true},
    [INSIDE] = {.key = "inside", .type = COLUMN_TEXT},
    [MISSING] = {.key = "inside_missing", .type = COLUMN_TIME},
    [VALUE] = {.key = "value", .type = COLUMN_TEXT},
    [SHOWN_NAME] = {.title = "Function", .type = COLUMN_NAME},
};

struct slowest {
    struct view *view;
    const struct process *first;
    struct table table;
    ARRAY(uint32_t) callers; /* the functions on the current path, innermost first */
    struct buffer place, path, stack, frame, inside;
    struct spellings spellings;
};

static void trace_path(struct slowest *slowest, uint32_t node) {
    const struct profile *profile = slowest->view->profile;
    slowest->callers.count = 0;
    for (; node != NONE && slowest->callers.count < LONGEST_PATH;
         node = profile->nodes.items[node].parent)
        ARRAY_PUSH(slowest->callers, profile->nodes.items[node].function);
}

static const char *place_of(struct slowest *slowest, uint32_t site) {
    const struct profile *profile = slowest->view->profile;
    buffer_clear(&slowest->place);
    if (site != NONE)
        spell_site(&slowest->place, profile, &profile->sites.items[site]);
    return buffer_text(&slowest->place);
}

static const char *spell_inside(struct slowest *slowest, const struct slow_call *call) {
    struct view *view = slowest->view;
    struct buffer *list = &slowest->inside;
    struct callees callees = callees_of(view->profile, call, CALLEES_KEPT);
    buffer_clear(list);
    ARRAY_EACH (callee, callees) {
        const char *name = spelling_of(&slowest->spellings, view, callee->function);
        if (view->style.format == FORMAT_JSON) {
            list_begin_item(view, list);
            buffer_printf(list,
                          "{\"name\": %s, \"calls\": %" PRIu64 ", \"total_ns\": %" PRIu64
                          ", \"self_ns\": %" PRIu64 "}",
                          name, callee->calls, whole_ns(callee->total_ns),
                          whole_ns(callee->self_ns));
        } else {
            buffer_printf(list, "%s%s: %" PRIu64 " in %s %s", list->size ? "; " : "", name,
                          callee->calls, show_in_unit(&view->style, callee->total_ns).text,
                          style_unit(&view->style));
        }
    }
    return list_end(view, list);
}

/* Both run from the outermost call inwards. */
static void fill_lists(struct slowest *slowest, struct cell *cells, const struct slow_call *call) {
    struct view *view = slowest->view;
    trace_path(slowest, call->node);
    buffer_clear(&slowest->stack);
    for (size_t i = call->stack.count; i--;) {
        const char *function = view->profile->sites.items[call->stack.items[i]].function;
        buffer_clear(&slowest->frame);
        buffer_printf(&slowest->frame, "%s%s%s", function, *function ? " at " : "",
                      place_of(slowest, call->stack.items[i]));
        list_begin_item(view, &slowest->stack);
        list_spell(view, &slowest->stack, buffer_text(&slowest->frame));
    }
    cells[PATH].text = spell_path(&slowest->path, &slowest->spellings, view, slowest->callers.items,
                                  slowest->callers.count);
    cells[STACK].text = list_end(view, &slowest->stack);
    cells[INSIDE].text = spell_inside(slowest, call);
    cells[CALLED_AT].text = call->site == NONE ? NULL : place_of(slowest, call->site);
}

static void add_frame(struct slowest *slowest, uint32_t index) {
    const struct site *site = &slowest->view->profile->sites.items[index];
    const char *place = place_of(slowest, index);
    table_add_detail(&slowest->table, "    from ", *site->function ? site->function : place,
                     *site->function ? place : "");
}

static void add_details(struct slowest *slowest, const struct slow_call *call) {
    struct profile *profile = slowest->view->profile;
    trace_path(slowest, call->node);
    ARRAY_EACH (site, call->stack)
        add_frame(slowest, *site);
    if (!call->stack.count && call->site != NONE)
        add_frame(slowest, call->site);
    const char *named = call->site == NONE ? "" : profile->sites.items[call->site].function;
    for (size_t i = 1; i < slowest->callers.count; i++) {
        uint32_t function = slowest->callers.items[i];
        const char *name = profile_function_name(profile, function);
        /* A stack has the path's functions already, but not its regions. */
        bool shown = call->stack.count ? profile->functions.items[function].kind != KIND_REGION
                                       : i == 1 && namesakes_is_name(name, named);
        if (!shown)
            table_add_detail(&slowest->table, "      in ", name, "");
    }
}

static bool same_origin(const struct slow_call *one, const struct slow_call *other) {
    size_t size = one->stack.count * sizeof *one->stack.items;
    return one->node == other->node && one->site == other->site &&
           one->stack.count == other->stack.count &&
           (!size || !memcmp(one->stack.items, other->stack.items, size));
}

static void add_callee(struct slowest *slowest, const struct callee *callee) {
    struct view *view = slowest->view;
    buffer_clear(&slowest->inside);
    buffer_clear(&slowest->frame);
    buffer_printf(&slowest->inside, "  inside %s in ",
                  show_time(&view->style, callee->total_ns).text);
    buffer_printf(&slowest->frame, "%s %s, self %s", show_count((double)callee->calls).text,
                  plural(callee->calls, "call", "calls"),
                  show_time(&view->style, callee->self_ns).text);
    table_add_detail(&slowest->table, buffer_text(&slowest->inside),
                     profile_function_name(view->profile, callee->function),
                     buffer_text(&slowest->frame));
}

static void add_inside(struct slowest *slowest, const struct slow_call *call) {
    enum { IN_OVERVIEW = 4, WHEN_CHOSEN = 12, NOTABLE_PART = 100 };
    struct view *view = slowest->view;
    struct callees callees =
        callees_of(view->profile, call, view->selection.chosen ? WHEN_CHOSEN : IN_OVERVIEW);
    ARRAY_EACH (callee, callees)
        add_callee(slowest, callee);
    if (!call->has_inside || call->missing_ns <= call->duration_ns / NOTABLE_PART)
        return;
    buffer_clear(&slowest->inside);
    buffer_printf(&slowest->inside, "  inside: calls that ended in its first %s may be missing",
                  show_time(&view->style, call->missing_ns).text);
    table_add_detail(&slowest->table, buffer_text(&slowest->inside), "", "");
}

/* In text, a column of zeros would only take room. */
static double wait_figure(const struct view *view, const struct slow_call *call, double ns) {
    return call->has_waits && (ns > 0 || !view_is_text(view)) ? ns : NAN;
}

static void add_function(struct slowest *slowest, uint32_t index) {
    struct view *view = slowest->view;
    const struct function *function = &view->profile->functions.items[index];
    bool estimated = figure_is_estimated(function, FIGURE_MAX);
    ARRAY_EACH (call, function->slowest) {
        bool first = call == function->slowest.items;
        const char *name = profile_function_name(view->profile, index);
        double start_ns = slow_call_start_ns(view->profile, slowest->first, call);
        struct shown moment = show_moment(view, slowest->first, start_ns);
        struct cell cells[COLUMNS] = {
            [NAME].text = name,
            [MODULE].text = profile_module_name(view->profile, function->module),
            [DURATION] = {.number = call->duration_ns, .estimated = estimated},
            [START].number = start_ns,
            [MOMENT].text = moment.text,
            [BLOCKED].number = wait_figure(view, call, call->blocked_ns),
            [PREEMPTED].number = wait_figure(view, call, call->preempted_ns),
            [MISSING].number = slow_call_missing_ns(call),
            [VALUE].text = call->value,
            [ESTIMATED].number = estimated,
            [SHOWN_NAME] = {.text = name, .tone = first ? TONE_STRONG : TONE_PLAIN},
        };
        fill_thread_cells(&cells[RANK], view->profile, call->thread, call->tid);
        if (first)
            table_add_detail(&slowest->table, "", "", "");
        if (!view_is_text(view))
            fill_lists(slowest, cells, call);
        table_add_row(&slowest->table, cells);
        if (call->value && view_is_text(view))
            table_add_prose(&slowest->table, "    with ", *call->value ? call->value : "\"\"");
        /* Without --function, text is an overview, with one path a function. */
        if (!view_is_text(view) || !(first || view->selection.chosen))
            continue;
        add_inside(slowest, call);
        if (first || !same_origin(call, call - 1))
            add_details(slowest, call);
        else if (call->node != NONE)
            table_add_detail(&slowest->table, "    from the same path", "", "");
    }
    view_drain(view);
}

static void locate_sites(struct profile *profile, const struct rows *functions) {
    bool *wanted = mem_zeroed(profile->sites.count, sizeof *wanted);
    ARRAY_EACH (row, functions->list) {
        ARRAY_EACH (call, profile->functions.items[row->function].slowest) {
            if (call->site != NONE)
                wanted[call->site] = true;
            ARRAY_EACH (site, call->stack)
                wanted[*site] = true;
        }
    }
    debug_info_locate_sites(profile, wanted);
    mem_free(wanted);
}

void view_slowest(struct view *view) {
    struct column columns[COLUMNS];
    memcpy(columns, all_columns, sizeof columns);
    if (view->style.format == FORMAT_JSON)
        columns[PATH].type = columns[STACK].type = columns[INSIDE].type = columns[MOMENT].type =
            COLUMN_JSON;
    if (view->profile->processes.count == 1)
        columns[PID].title = NULL;
    struct rows functions;
    size_t omitted = view_functions(view, WANT_TIMED, &functions);
    locate_sites(view->profile, &functions);
    struct slowest slowest = {.view = view,
                              .first = profile_first_process(view->profile),
                              .table = table_begin(&view->out, &view->style, columns, COLUMNS)};
    ARRAY_EACH (row, functions.list)
        add_function(&slowest, row->function);
    view_end_table(view, &slowest.table, "No call has a duration.");
    report_omitted(&view->out, &view->style, omitted, "function", "functions");
    view_remark_on_untimed(view);

    mem_free(functions.list.items);
    mem_free(slowest.callers.items);
    buffer_free(&slowest.place);
    buffer_free(&slowest.path);
    buffer_free(&slowest.stack);
    buffer_free(&slowest.frame);
    buffer_free(&slowest.inside);
    spellings_free(&slowest.spellings);
}

static void add_stack_of(struct view *view, struct buffer *out, uint32_t function) {
    static const struct column columns[] = {{.title = "Slowest", .type = COLUMN_TIME},
                                            {.title = "Function", .type = COLUMN_NAME}};
    const struct slow_call *call = view->profile->functions.items[function].slowest.items;
    if (!call || !call->stack.count)
        return;
    buffer_add_text(out, "\n");
    struct slowest slowest = {.view = view,
                              .table = table_begin(out, &view->style, columns, COUNT_OF(columns))};
    table_add_row(&slowest.table,
                  (struct cell[]){{.number = call->duration_ns},
                                  {.text = profile_function_name(view->profile, function)}});
    ARRAY_EACH (site, call->stack)
        add_frame(&slowest, *site);
    table_end(&slowest.table);
    buffer_free(&slowest.place);
}

void slowest_add_stack(struct buffer *out, struct profile *profile, const struct style *style) {
    struct view view = {
        .profile = profile, .style = *style, .selection = {.sort = FIGURE_SELF, .top = 1}};
    struct rows functions;
    view_functions(&view, WANT_IN_TREE | WANT_TIMED, &functions);
    locate_sites(profile, &functions);
    ARRAY_EACH (row, functions.list)
        add_stack_of(&view, out, row->function);
    mem_free(functions.list.items);
}
