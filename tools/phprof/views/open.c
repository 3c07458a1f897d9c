/* The calls that have not returned. */
#include "collector/report/envelope.h"
#include "tools/phprof/views/single_calls.h"

#include <string.h>

/* clang-format off */
enum {
    NAME, MODULE, DURATION, START, MOMENT, RANK, PID, STATE = RANK + THREAD_CELLS, SUSPENDED, PATH,
    SHOWN_NAME, COLUMNS
};
/* clang-format on */

static const struct column all_columns[COLUMNS] = {
    [NAME] = {.key = "name", .type = COLUMN_TEXT},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT},
    [DURATION] = {.key = "duration", .title = "Open for", .type = COLUMN_TIME},
    [START] = {.key = "start", .type = COLUMN_TIME},
    [MOMENT] = {.key = "start_unix_ns", .title = "Since", .type = COLUMN_TEXT, .spare = 1},
    [RANK] = THREAD_COLUMNS,
    [STATE] = {.title = "State", .type = COLUMN_TEXT, .optional = true},
    [SUSPENDED] = {.key = "suspended", .type = COLUMN_FLAG},
    [PATH] = {.key = "path", .type = COLUMN_TEXT},
    [SHOWN_NAME] = {.title = "Function", .type = COLUMN_NAME},
};

struct found {
    const struct open_call *call;
    uint32_t thread;
    bool is_innermost;
};

struct open {
    struct view *view;
    const struct process *first;
    struct table table;
    ARRAY(struct found) calls;
    ARRAY(uint32_t) callers; /* the functions on the current path, innermost first */
    struct buffer path;
    struct spellings spellings;
};

static int longest_first(const void *left, const void *right, void *unused) {
    (void)unused;
    return COMPARE(((const struct found *)right)->call->duration_ns,
                   ((const struct found *)left)->call->duration_ns);
}

static void find_calls(struct open *open, uint32_t index) {
    const struct thread *thread = &open->view->profile->threads.items[index];
    ARRAY_EACH (call, thread->open_calls) {
        bool is_last = call + 1 == thread->open_calls.items + thread->open_calls.count;
        if (is_chosen(&open->view->selection, call->function))
            ARRAY_PUSH(open->calls,
                       (struct found){call, index, is_last || call[1].depth <= call->depth});
    }
}

static void trace_path(struct open *open, const struct found *found) {
    const struct open_call *first =
        open->view->profile->threads.items[found->thread].open_calls.items;
    open->callers.count = 0;
    for (const struct open_call *call = found->call; open->callers.count < LONGEST_PATH; call--) {
        ARRAY_PUSH(open->callers, call->function);
        if (call == first || call[-1].depth >= call->depth)
            break;
    }
}

static void add_call(struct open *open, const struct found *found) {
    struct view *view = open->view;
    struct profile *profile = view->profile;
    const struct open_call *call = found->call;
    const struct process *process =
        &profile->processes.items[profile->threads.items[found->thread].process];
    const char *name = profile_function_name(profile, call->function);
    double start_ns = process_start_ns(process, open->first) + call->start_ns;
    struct shown moment = show_moment(view, open->first, start_ns);
    trace_path(open, found);
    struct cell cells[COLUMNS] = {
        [NAME].text = name,
        [MODULE].text =
            profile_module_name(profile, profile->functions.items[call->function].module),
        [DURATION].number = call->duration_ns,
        [START].number = start_ns,
        [MOMENT].text = moment.text,
        [STATE].text = call->is_suspended ? "suspended" : NULL,
        [SUSPENDED].number = call->is_suspended,
        [SHOWN_NAME] = {.text = name, .tone = found->is_innermost ? TONE_STRONG : TONE_PLAIN},
    };
    if (!view_is_text(view))
        cells[PATH].text = spell_path(&open->path, &open->spellings, view, open->callers.items,
                                      open->callers.count);
    fill_thread_cells(&cells[RANK], profile, found->thread, call->tid);
    table_add_row(&open->table, cells);
    /* The callers have rows of their own, so text spells only the paths that end here. */
    for (size_t i = 1; i < open->callers.count && (found->is_innermost || view->selection.chosen);
         i++)
        table_add_detail(&open->table, "      in ",
                         profile_function_name(profile, open->callers.items[i]), "");
    view_drain(view);
}

void view_open(struct view *view) {
    struct column columns[COLUMNS];
    memcpy(columns, all_columns, sizeof columns);
    if (view->style.format == FORMAT_JSON)
        columns[PATH].type = columns[MOMENT].type = COLUMN_JSON;
    struct open open = {.view = view,
                        .first = profile_first_process(view->profile),
                        .table = table_begin(&view->out, &view->style, columns, COLUMNS)};
    for (uint32_t i = 0; i < view->profile->threads.count; i++)
        find_calls(&open, i);
    mem_sort(open.calls.items, open.calls.count, sizeof *open.calls.items, longest_first, NULL);
    size_t shown = top_count(&view->selection, open.calls.count);
    for (size_t i = 0; i < shown; i++)
        add_call(&open, &open.calls.items[i]);
    view_end_table(view, &open.table, "No timed call is open.");
    report_omitted(&view->out, &view->style, open.calls.count - shown, "call", "calls");

    mem_free(open.calls.items);
    mem_free(open.callers.items);
    buffer_free(&open.path);
    spellings_free(&open.spellings);
}
