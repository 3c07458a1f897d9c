#include "collector/analysis/timeline.h"
#include "collector/report/envelope.h"
#include "lib/text/escape.h"
#include "tools/phprof/common/debug_info.h"
#include "tools/phprof/views/view.h"

#include <math.h>
#include <string.h>

/* clang-format off */
enum {
    NAME, MODULE, DURATION, START, RANK, PID, TID, THREAD, ESTIMATED, CALLED_AT, PATH, STACK,
    SHOWN_NAME, COLUMNS
};
/* clang-format on */

static const struct column all_columns[COLUMNS] = {
    [NAME] = {.key = "name", .type = COLUMN_TEXT},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT},
    [DURATION] = {.key = "duration", .title = "Duration", .type = COLUMN_TIME},
    [START] = {.key = "start", .title = "Began at", .type = COLUMN_TIME},
    [RANK] = {.key = "rank", .title = "Rank", .type = COLUMN_ID, .optional = true},
    [PID] = {.key = "pid", .title = "PID", .type = COLUMN_ID, .spare = 3},
    [TID] = {.key = "tid", .title = "TID", .type = COLUMN_ID, .spare = 1},
    [THREAD] = {.key = "thread", .title = "Thread", .type = COLUMN_TEXT, .spare = 2},
    [ESTIMATED] = {.key = "estimated", .type = COLUMN_FLAG},
    [CALLED_AT] = {.key = "called_at", .type = COLUMN_TEXT},
    [PATH] = {.key = "path", .type = COLUMN_TEXT},
    [STACK] = {.key = "stack", .type = COLUMN_TEXT},
    [SHOWN_NAME] = {.title = "Function", .type = COLUMN_NAME},
};

/* Without a limit, a chain of N functions would take N * N lines. */
enum { LONGEST_PATH = 256 };

struct slowest {
    struct view *view;
    const struct process *first;
    struct table table;
    ARRAY(uint32_t) callers; /* the functions on the current path, innermost first */
    struct buffer place, path, stack, frame;
    /* Paths name the same functions again and again, so each is spelled once. */
    struct buffer spellings;
    size_t *spelled_at; /* for each function: its place there plus one, or 0 */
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

/* A list is an array in JSON, and one field in CSV. */
static void begin_item(const struct view *view, struct buffer *list) {
    if (view->style.format == FORMAT_JSON)
        buffer_add_text(list, list->size ? ", " : "[");
    else if (list->size)
        buffer_add_text(list, " > ");
}

static void spell_item(const struct view *view, struct buffer *out, const char *item) {
    (view->style.format == FORMAT_JSON ? escape_json : buffer_add_text)(out, item);
}

static void add_to_path(struct slowest *slowest, uint32_t function) {
    struct view *view = slowest->view;
    if (!slowest->spelled_at[function]) {
        slowest->spelled_at[function] = slowest->spellings.size + 1;
        spell_item(view, &slowest->spellings, profile_function_name(view->profile, function));
        buffer_add(&slowest->spellings, "", 1);
    }
    begin_item(view, &slowest->path);
    buffer_add_text(&slowest->path, slowest->spellings.bytes + slowest->spelled_at[function] - 1);
}

static const char *end_list(const struct view *view, struct buffer *list) {
    if (view->style.format == FORMAT_JSON)
        buffer_add_text(list, list->size ? "]" : "[]");
    return buffer_text(list);
}

/* Both run from the outermost call inwards. */
static void fill_lists(struct slowest *slowest, struct cell *cells, const struct slow_call *call) {
    struct view *view = slowest->view;
    trace_path(slowest, call->node);
    buffer_clear(&slowest->path);
    buffer_clear(&slowest->stack);
    for (size_t i = slowest->callers.count; i--;)
        add_to_path(slowest, slowest->callers.items[i]);
    for (size_t i = call->stack.count; i--;) {
        const char *function = view->profile->sites.items[call->stack.items[i]].function;
        buffer_clear(&slowest->frame);
        buffer_printf(&slowest->frame, "%s%s%s", function, *function ? " at " : "",
                      place_of(slowest, call->stack.items[i]));
        begin_item(view, &slowest->stack);
        spell_item(view, &slowest->stack, buffer_text(&slowest->frame));
    }
    cells[PATH].text = end_list(view, &slowest->path);
    cells[STACK].text = end_list(view, &slowest->stack);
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
                                       : i == 1 && !strcmp(name, named);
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

static void fill_thread(struct slowest *slowest, struct cell *cells, const struct slow_call *call) {
    const struct profile *profile = slowest->view->profile;
    cells[START].number = slow_call_start_ns(profile, slowest->first, call);
    cells[TID].number = call->tid;
    cells[RANK].number = cells[PID].number = NAN;
    if (call->thread == NONE)
        return;
    const struct thread *thread = &profile->threads.items[call->thread];
    const struct process *process = &profile->processes.items[thread->process];
    cells[RANK].number = rank_figure(process);
    cells[PID].number = pid_figure(process);
    cells[THREAD].text = thread->name;
}

static void add_function(struct slowest *slowest, uint32_t index) {
    struct view *view = slowest->view;
    const struct function *function = &view->profile->functions.items[index];
    ARRAY_EACH (call, function->slowest) {
        bool first = call == function->slowest.items;
        const char *name = profile_function_name(view->profile, index);
        struct cell cells[COLUMNS] = {
            [NAME].text = name,
            [MODULE].text = profile_module_name(view->profile, function->module),
            [DURATION] = {.number = call->duration_ns, .estimated = function->estimated},
            [ESTIMATED].number = function->estimated,
            [SHOWN_NAME] = {.text = name, .tone = first ? TONE_STRONG : TONE_PLAIN},
        };
        fill_thread(slowest, cells, call);
        if (first)
            table_add_detail(&slowest->table, "", "", "");
        if (!view_is_text(view))
            fill_lists(slowest, cells, call);
        table_add_row(&slowest->table, cells);
        /* Without --function, text is an overview, with one path a function. */
        if (!view_is_text(view) || !(first || view->selection.chosen))
            continue;
        if (first || !same_origin(call, call - 1))
            add_details(slowest, call);
        else if (call->node != NONE)
            table_add_detail(&slowest->table, "    from the same path", "", "");
    }
    output_drain(&view->output, &view->out);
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
        columns[PATH].type = columns[STACK].type = COLUMN_JSON;
    if (view->profile->processes.count == 1)
        columns[PID].title = NULL;
    struct rows functions;
    size_t omitted = view_functions(view, WANT_TIMED, &functions);
    locate_sites(view->profile, &functions);
    struct slowest slowest = {.view = view,
                              .first = profile_first_process(view->profile),
                              .spelled_at =
                                  mem_zeroed(view->profile->functions.count, sizeof(size_t)),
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
    buffer_free(&slowest.spellings);
    mem_free(slowest.spelled_at);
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
