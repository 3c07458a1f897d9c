#include "collector/analysis/process_order.h"
#include "collector/report/envelope.h"
#include "collector/report/ranks.h"
#include "lib/base/files.h"
#include "lib/base/strings.h"
#include "tools/phprof/views/subtotals.h"

#include <math.h>
#include <string.h>

/* clang-format off */
enum {
    RANK, PID, SHOWN_FOLDED, PARENT, HOST, SHOWN_PROGRAM, PROGRAM, STATE, STATUS, SIGNAL, THREADS,
    START, WALL, CALLS, TIME, SHOWN_ERROR, SHOWN_BLOCKED, SHOWN_PREEMPTED, SHOWN_CPU, SHARE,
    SHOWN_SHARE, BAR, ESTIMATED, ERROR, TABLE_BYTES, BUSIEST, FOLDED, CPU, BLOCKED, PREEMPTED,
    CPU_SHARE, NAME, COLUMNS
};
/* clang-format on */

static const struct column all_columns[COLUMNS] = {
    [RANK] = {.key = "rank", .title = "Rank", .type = COLUMN_ID, .optional = true},
    [PID] = {.key = "pid", .title = "PID", .type = COLUMN_ID},
    [SHOWN_FOLDED] = {.title = "Folded", .type = COLUMN_COUNT, .optional = true},
    [PARENT] = {.key = "parent_pid", .title = "Parent", .type = COLUMN_ID, .spare = 10},
    [HOST] = {.key = "host", .title = "Host", .type = COLUMN_TEXT, .spare = 6},
    [SHOWN_PROGRAM] = {.title = "Program", .type = COLUMN_TEXT},
    [PROGRAM] = {.key = "program", .type = COLUMN_TEXT},
    [STATE] = {.key = "state", .title = "State", .type = COLUMN_TEXT, .spare = 5},
    [STATUS] = {.key = "exit_status", .type = COLUMN_ID},
    [SIGNAL] = {.key = "signal", .type = COLUMN_ID},
    [THREADS] = {.key = "thread_count", .title = "Threads", .type = COLUMN_COUNT, .spare = 8},
    [START] = {.key = "start", .title = "Began at", .type = COLUMN_TIME, .spare = 9},
    [WALL] = {.key = "wall", .title = "Ran for", .type = COLUMN_TIME, .spare = 3},
    [CALLS] = {.key = "calls", .title = "Calls", .type = COLUMN_COUNT, .spare = 1},
    [TIME] = {.key = "total", .title = "Total", .type = COLUMN_TIME},
    [SHOWN_ERROR] = {.title = "Error", .type = COLUMN_PERCENT, .spare = 2, .optional = true},
    [SHOWN_BLOCKED] = {NULL, "Blocked", COLUMN_TIME, .spare = 8, .optional = true},
    [SHOWN_PREEMPTED] = {NULL, "Preempted", COLUMN_TIME, .spare = 8, .optional = true},
    [SHOWN_CPU] = {.title = "CPU", .type = COLUMN_TIME, .optional = true},
    [SHARE] = {.key = "percent", .type = COLUMN_PERCENT},
    [SHOWN_SHARE] = {.title = "Share", .type = COLUMN_PERCENT, .spare = 2},
    [BAR] = {.title = "", .type = COLUMN_BAR, .spare = 4},
    [ESTIMATED] = {.key = "estimated", .type = COLUMN_FLAG},
    [ERROR] = {.key = "total_error", .type = COLUMN_TIME},
    [TABLE_BYTES] = {.key = "table_bytes", .type = COLUMN_COUNT},
    [BUSIEST] = {.key = "busiest_function",
                 .title = "Busiest function",
                 .type = COLUMN_NAME,
                 .spare = 7},
    [FOLDED] = {.key = "folded", .type = COLUMN_COUNT},
    [CPU] = {.key = "cpu", .type = COLUMN_TIME},
    [BLOCKED] = {.key = "blocked", .type = COLUMN_TIME},
    [PREEMPTED] = {.key = "preempted", .type = COLUMN_TIME},
    [CPU_SHARE] = {.key = "cpu_percent", .type = COLUMN_PERCENT},
    [NAME] = {.key = "name", .type = COLUMN_TEXT},
};

const char *const ending_names[] = {[ENDING_RUNNING] = "running",
                                    [ENDING_KILLED] = "killed",
                                    [ENDING_EXITED] = "exited",
                                    [ENDING_REPLACED] = "replaced",
                                    [ENDING_DETACHED] = "detached"};

struct line {
    const struct process *process;
    const char *name; /* or NULL */
    bool is_hidden;
    uint64_t threads;
    struct usage usage;
};

/* Without --function and --phase, a process's CPU time and preemption include those outside all
 * functions. */
static void take_own_times(struct portion *sum, const struct process *process, double cpu_ns) {
    if (isnan(cpu_ns))
        return;
    sum->self_cpu_ns = cpu_ns;
    sum->preempted_ns = process->preempted_ns;
}

static struct line *sum_processes(const struct view *view, const bool *hidden) {
    const struct profile *profile = view->profile;
    struct line *lines = mem_zeroed(profile->processes.count, sizeof *lines);
    uint32_t *order = processes_in_order(profile);
    double *cpu_ns = processes_cpu_ns(profile);
    const char **names = processes_names(profile);
    struct groups groups = threads_by_process(profile);
    struct subtotal_sums sums = subtotal_sums_for(profile);
    for (size_t p = 0; p < profile->processes.count; p++) {
        lines[p].process = &profile->processes.items[order[p]];
        lines[p].name = names[order[p]];
        lines[p].is_hidden = hidden[order[p]];
        EACH_IN_GROUP (thread, groups, order[p]) {
            subtotal_sums_add(&sums, &profile->threads.items[thread->id]);
            lines[p].threads += profile->threads.items[thread->id].threads;
        }
        lines[p].usage = usage_of(profile, &view->measure, view->selection.chosen, &sums);
        if (!view->selection.chosen && !profile->only_phase)
            take_own_times(&lines[p].usage.sum, lines[p].process, cpu_ns[order[p]]);
        subtotal_sums_clear(&sums);
    }
    mem_free(order);
    mem_free(cpu_ns);
    mem_free(names);
    groups_free(&groups);
    subtotal_sums_free(&sums);
    return lines;
}

static double line_key(const struct portion *sum, enum figure sort) {
    return sort == FIGURE_CALLS                            ? sum->calls
           : sort == FIGURE_SELF_CPU || sort == FIGURE_CPU ? sum->self_cpu_ns
           : sort == FIGURE_BLOCKED                        ? sum->blocked_ns
           : sort == FIGURE_PREEMPTED                      ? sum->preempted_ns
                                                           : sum->total_ns;
}

static int compare_lines(const void *first, const void *second, void *context) {
    const struct line *one = first, *other = second;
    enum figure sort = *(const enum figure *)context;
    if (sort == BY_NAME)
        return strcmp(path_name(one->process->program), path_name(other->process->program));
    return larger_first(line_key(&one->usage.sum, sort), line_key(&other->usage.sum, sort));
}

/* A title such as "nginx: worker process" has the program's name already. */
static struct path shown_program(const struct line *line) {
    const char *program = path_name(line->process->program);
    if (line->name && starts_with(line->name, program))
        return path_printf("%s", line->name);
    return path_printf("%s%s%s", program, line->name ? ": " : "", line->name ?: "");
}

/* `all` is the sum over the processes. */
static void add_line(struct view *view, struct table *table, const struct line *line,
                     const struct process *first, const struct portion *all) {
    const struct process *process = line->process;
    const struct usage *usage = &line->usage;
    struct path program = shown_program(line);
    struct cell cells[COLUMNS] = {
        [RANK].number = rank_figure(process),
        [PID].number = pid_figure(process),
        [SHOWN_FOLDED].number = process->folded ? (double)process->folded : NAN,
        [FOLDED].number = (double)process->folded,
        [PARENT].number = process->parent_pid,
        [HOST].text = process->host,
        [SHOWN_PROGRAM].text = program.text,
        [NAME].text = line->name,
        [PROGRAM].text = process->program,
        [STATE] = {.text = ending_names[process->ending],
                   .tone = process->ending < ENDING_EXITED ? TONE_WARNING : TONE_PLAIN},
        [STATUS].number = process->exit_status < 0 ? NAN : (double)process->exit_status,
        [SIGNAL].number = process->signal ? (double)process->signal : NAN,
        [THREADS].number = (double)line->threads,
        [START].number = process_start_ns(process, first),
        [WALL].number = process->wall_ns,
        [CALLS].number = usage->sum.calls,
        [TIME] = {.number = usage->sum.total_ns, .estimated = usage->estimated},
        [SHARE].number = usage->sum.total_ns / all->total_ns,
        [CPU].number = usage->sum.self_cpu_ns,
        [BLOCKED].number = usage->sum.blocked_ns,
        [PREEMPTED].number = usage->sum.preempted_ns,
        [CPU_SHARE].number = usage->sum.self_cpu_ns / all->self_cpu_ns,
        [ESTIMATED].number = usage->estimated,
        [ERROR].number = usage->error_ns,
        [SHOWN_ERROR].number = usage->error_ns / usage->sum.total_ns,
        [TABLE_BYTES].number = (double)process->table_bytes,
        [BUSIEST].text =
            usage->busiest == NONE ? NULL : profile_function_name(view->profile, usage->busiest),
    };
    cells[SHOWN_CPU] = cells[CPU];
    cells[SHOWN_BLOCKED] = cells[BLOCKED];
    cells[SHOWN_PREEMPTED] = cells[PREEMPTED];
    cells[SHOWN_SHARE] = cells[BAR] = cells[view->measure.is_running ? CPU_SHARE : SHARE];
    table_add_row(table, cells);
}

static bool has_several_hosts(const struct profile *profile) {
    ARRAY_EACH (process, profile->processes)
        if (strcmp(process->host, profile->processes.items->host) != 0)
            return true;
    return false;
}

void view_processes(struct view *view) {
    struct profile *profile = view->profile;
    struct column columns[COLUMNS];
    memcpy(columns, all_columns, sizeof columns);
    if (!has_several_hosts(profile))
        columns[HOST].title = NULL;
    if (view->measure.is_running && !view->selection.chosen && view->selection.sort != FIGURE_TOTAL)
        columns[TIME].spare = columns[SHOWN_ERROR].spare = columns[PARENT].spare;
    bool *hidden = view_hidden_processes(view);
    struct line *lines = sum_processes(view, hidden);
    struct portion all = portion_unknown(NONE);
    size_t count = 0;
    for (size_t i = 0; i < profile->processes.count; i++) {
        add_if_known(&all.total_ns, lines[i].usage.sum.total_ns);
        add_if_known(&all.self_cpu_ns, lines[i].usage.sum.self_cpu_ns);
        if (!lines[i].is_hidden)
            lines[count++] = lines[i];
    }
    size_t shown = top_count(&view->selection, count);
    if (view->sort_given || shown < count)
        mem_sort(lines, count, sizeof *lines, compare_lines, &view->selection.sort);

    size_t omitted = 0;
    for (size_t i = shown; i < count; i++)
        omitted += process_count(lines[i].process);

    const struct process *first = profile_first_process(profile);
    struct table table = table_begin(&view->out, &view->style, columns, COLUMNS);
    for (size_t i = 0; i < shown; i++)
        add_line(view, &table, &lines[i], first, &all);
    table_end(&table);
    report_omitted(&view->out, &view->style, omitted, "process", "processes");
    view_remark_on_hidden(view, hidden);
    mem_free(hidden);
    struct ranks ranks = ranks_of(profile);
    ranks_remark(&view->out, &ranks, profile, &view->style);
    ranks_free(&ranks);
    mem_free(lines);
}
