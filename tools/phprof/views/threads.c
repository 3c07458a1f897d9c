#include "collector/analysis/process_order.h"
#include "collector/report/envelope.h"
#include "tools/phprof/views/subtotals.h"

#include <math.h>

enum { THREAD = SUBTOTAL_COLUMN_COUNT, TID, PID, RANK, POOLED, FUNCTIONS, SHOWN_NAME, RUNNING };
enum { COLUMNS = RUNNING + RUNNING_COLUMN_COUNT };

/* Text has a row for each thread with its functions under it, JSON nests them, and CSV has a row
 * for each pair. */
struct threads {
    struct view *view;
    struct column columns[COLUMNS], nested_columns[COLUMNS];
    struct table table;
    struct subtotal_sums sums;
    struct rows rows; /* of the summed chosen subtotals */
    double timed_ns;
    double cpu_ns; /* of the current thread */
    size_t omitted;
    struct buffer text;
};

static void choose_rows(struct threads *threads, const struct thread *thread) {
    struct view *view = threads->view;
    subtotal_sums_clear(&threads->sums);
    subtotal_sums_add(&threads->sums, thread);
    threads->rows.list.count = 0;
    for (uint32_t i = 0; i < threads->sums.subtotals.count; i++) {
        const struct subtotal *subtotal = &threads->sums.subtotals.items[i];
        struct portion portion = portion_of(view->profile, subtotal);
        enum figure sort = view->selection.sort;
        /* A thread has running time only without callees. */
        double key =
            portion_key(view->profile, &portion, sort == FIGURE_CPU ? FIGURE_SELF_CPU : sort);
        if (is_chosen(&view->selection, subtotal->function))
            ARRAY_PUSH(threads->rows.list, (struct row){i, subtotal->function, key});
    }
    size_t count = threads->rows.list.count;
    sort_rows(threads->rows.list.items, count, view->profile, view->selection.sort);
    threads->rows.list.count = top_count(&view->selection, count);
    threads->omitted += count - threads->rows.list.count;
}

static void add_functions(struct threads *threads, struct table *table, struct cell *cells) {
    struct view *view = threads->view;
    ARRAY_EACH (row, threads->rows.list) {
        const struct subtotal *subtotal = &threads->sums.subtotals.items[row->id];
        bool nests = kind_is_in_tree(view->profile->functions.items[subtotal->function].kind);
        bool last = row + 1 == threads->rows.list.items + threads->rows.list.count;
        struct portion portion = portion_of(view->profile, subtotal);
        struct shares shares = {nests ? portion.self_ns / threads->timed_ns : NAN,
                                measure_cpu_share(&view->measure, portion.self_cpu_ns),
                                view->measure.is_running};
        subtotal_cells(cells, RUNNING, view->profile, &portion, shares);
        cells[RUNNING + RUNNING_CPU].number = threads->cpu_ns;
        cells[SHOWN_NAME] = (struct cell){.text = cells[SUBTOTAL_NAME].text,
                                          .indent = branch_line(&view->style, last)};
        table_add_row(table, cells);
    }
}

static void fill_sums(struct threads *threads, struct cell *cells) {
    struct view *view = threads->view;
    struct usage usage =
        usage_of(view->profile, &view->measure, view->selection.chosen, &threads->sums);
    usage.sum.cpu_ns = view->selection.chosen ? usage.sum.self_cpu_ns : threads->cpu_ns;
    struct shares shares = {usage.sum.total_ns / threads->timed_ns,
                            measure_cpu_share(&view->measure, usage.sum.cpu_ns),
                            view->measure.is_running};
    subtotal_cells(cells, RUNNING, view->profile, &usage.sum, shares);
    cells[SUBTOTAL_SHOWN_SHARE].estimated = usage.estimated && !shares.by_cpu;
    cells[SUBTOTAL_TOTAL].estimated = usage.estimated;
    cells[SUBTOTAL_ESTIMATED].number = usage.estimated;
    cells[SUBTOTAL_ERROR].number = usage.error_ns;
    cells[SUBTOTAL_SHOWN_ERROR].number = usage.error_ns / usage.sum.total_ns;
    cells[SUBTOTAL_SHOWN_SELF_CPU].number = usage.sum.cpu_ns;
}

static void add_text(struct threads *threads, struct cell *cells, const struct thread *thread,
                     const struct process *process) {
    struct buffer *title = &threads->text;
    if (thread->threads > 1 || process->folded)
        buffer_printf(title, "%s threads %s", show_count((double)thread->threads).text,
                      thread->name);
    else
        buffer_printf(title, "%s, tid %u", *thread->name ? thread->name : "thread", thread->tid);
    if (process->rank >= 0)
        buffer_printf(title, ", rank %d", process->rank);
    else if (process->folded)
        buffer_add_text(title, ", of folded processes");
    else if (threads->view->profile->processes.count > 1)
        buffer_printf(title, ", pid %u", process->pid);
    cells[SHOWN_NAME] = (struct cell){.text = buffer_text(title), .tone = TONE_STRONG};
    fill_sums(threads, cells);
    table_add_detail(&threads->table, "", "", "");
    table_add_row(&threads->table, cells);
    add_functions(threads, &threads->table, cells);
}

static void add_json(struct threads *threads, struct cell *cells) {
    struct table nested =
        table_begin(&threads->text, &threads->view->style, threads->nested_columns, COLUMNS);
    add_functions(threads, &nested, cells);
    table_end(&nested);
    cells[FUNCTIONS].text = buffer_text(&threads->text);
    fill_sums(threads, cells);
    table_add_row(&threads->table, cells);
}

static void add_thread(struct threads *threads, const struct thread *thread) {
    struct view *view = threads->view;
    const struct process *process = &view->profile->processes.items[thread->process];
    choose_rows(threads, thread);
    threads->cpu_ns = view->measure.is_running ? thread_cpu_ns(thread) : NAN;
    if (view->selection.chosen && !threads->rows.list.count)
        return;
    struct cell cells[COLUMNS] = {
        [THREAD].text = thread->name,
        [TID].number = thread->threads > 1 || process->folded ? NAN : (double)thread->tid,
        [PID].number = pid_figure(process),
        [RANK].number = rank_figure(process),
        [POOLED].number = (double)thread->threads,
    };
    buffer_clear(&threads->text);
    if (view->style.format == FORMAT_TEXT)
        add_text(threads, cells, thread, process);
    else if (view->style.format == FORMAT_JSON)
        add_json(threads, cells);
    else
        add_functions(threads, &threads->table, cells);
    view_drain(view);
}

/* No thread is known to have it. */
static void add_outside(struct threads *threads) {
    struct view *view = threads->view;
    uint32_t index = (uint32_t)view->profile->functions.count;
    view_add_outside(view);
    if (index == view->profile->functions.count)
        return;
    struct portion portion = portion_unknown(index);
    portion.self_cpu_ns = view->profile->functions.items[index].cpu_ns;
    struct cell cells[COLUMNS] = {0};
    subtotal_cells(cells, RUNNING, view->profile, &portion,
                   (struct shares){NAN, portion.self_cpu_ns / view->measure.whole_ns, true});
    cells[SHOWN_NAME] = (struct cell){.text = cells[SUBTOTAL_NAME].text, .tone = TONE_STRONG};
    table_add_row(&threads->table, cells);
}

void view_threads(struct view *view) {
    const struct profile *profile = view->profile;
    struct threads threads = {
        .view = view,
        .columns = {[THREAD] = {.key = "thread", .type = COLUMN_TEXT},
                    [TID] = {.key = "tid", .type = COLUMN_ID},
                    [PID] = {.key = "pid", .type = COLUMN_ID},
                    [RANK] = {.key = "rank", .type = COLUMN_ID},
                    [POOLED] = {.key = "thread_count", .type = COLUMN_COUNT},
                    [FUNCTIONS] = {.key = "functions", .type = COLUMN_JSON},
                    [SHOWN_NAME] = {.title = "Thread and functions", .type = COLUMN_NAME}},
        .sums = subtotal_sums_for(profile),
        .timed_ns = profile_timed_ns(profile),
    };
    subtotal_columns(view, threads.columns, RUNNING);
    subtotal_columns(view, threads.nested_columns, RUNNING);
    hide_columns(threads.nested_columns, RUNNING + RUNNING_CPU, RUNNING + RUNNING_CPU);
    hide_columns(threads.columns, SUBTOTAL_SHOWN_CPU, SUBTOTAL_SHOWN_CPU);
    if (view->style.format == FORMAT_CSV)
        threads.columns[RUNNING + RUNNING_CPU].key = "thread_cpu";
    if (view->style.format == FORMAT_JSON) {
        hide_columns(threads.columns, SUBTOTAL_NAME, SUBTOTAL_KIND);
        hide_columns(threads.columns, SUBTOTAL_SELF, SUBTOTAL_SELF);
        hide_columns(threads.columns, SUBTOTAL_SELF_ESTIMATED, SUBTOTAL_SELF_ESTIMATED);
    }
    threads.table = table_begin(&view->out, &view->style, threads.columns, COLUMNS);
    add_outside(&threads);
    uint32_t *processes = processes_in_order(profile);
    struct groups groups = threads_by_process(profile);
    if (view->measure.is_running)
        sort_threads_by_cpu(&groups, profile);
    bool *hidden = view_hidden_processes(view);
    for (size_t p = 0; p < profile->processes.count; p++)
        EACH_IN_GROUP (thread, groups, processes[p])
            if (!hidden[processes[p]])
                add_thread(&threads, &profile->threads.items[thread->id]);
    view_end_table(view, &threads.table, "There are no calls to show.");
    report_omitted(&view->out, &view->style, threads.omitted, "row", "rows");
    view_remark_on_hidden(view, hidden);

    mem_free(hidden);
    mem_free(processes);
    mem_free(threads.rows.list.items);
    groups_free(&groups);
    subtotal_sums_free(&threads.sums);
    buffer_free(&threads.text);
}
