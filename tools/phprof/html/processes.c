/* Processes and, for a parallel job, its ranks and each function's spread over them. */
#include "collector/analysis/process_order.h"
#include "collector/analysis/wrappers.h"
#include "collector/report/ranks.h"
#include "tools/phprof/html/sections.h"
#include "tools/phprof/views/view.h"

#include <math.h>

static void add_ranks(struct page *page, const struct ranks *ranks) {
    struct sheet sheet = {0};
    ARRAY_EACH (rank, ranks->all) {
        sheet_number(&sheet, "rank", rank->number);
        sheet_text(&sheet, "host", rank->host);
        sheet_number(&sheet, "wall", rank->wall_ns);
        sheet_number(&sheet, "busy", rank->busy_ns);
        sheet_end_row(&sheet);
    }
    sheet_finish(&sheet, page, "ranks");
}

static void add_spreads(struct page *page, const struct spread *spreads, size_t count) {
    struct sheet sheet = {0};
    for (const struct spread *spread = spreads; spread < spreads + count; spread++) {
        sheet_number(&sheet, "min", spread->min_ns);
        sheet_number(&sheet, "mean", spread->mean_ns);
        sheet_number(&sheet, "max", spread->max_ns);
        sheet_number(&sheet, "slowest", isnan(spread->max_ns) ? NAN : (double)spread->max_rank);
        sheet_end_row(&sheet);
    }
    sheet_finish(&sheet, page, "spreads");
}

static void add_verdict(struct page *page, const struct ranks *ranks, struct profile *profile) {
    struct sheet sheet = {0};
    struct buffer verdict = {0};
    ranks_verdict(&verdict, ranks, profile, &(struct style){.unicode = true});
    sheet_notice(&sheet, false, buffer_text(&verdict), "");
    buffer_free(&verdict);
    sheet_finish(&sheet, page, "balance");
}

void page_add_processes(struct page *page, struct profile *profile) {
    struct sheet sheet = {0};
    double *cpu_ns = processes_cpu_ns(profile);
    const char **names = processes_names(profile);
    bool *idle = idle_wrappers(profile);
    ARRAY_EACH (process, profile->processes) {
        sheet_text(&sheet, "name", names[process - profile->processes.items] ?: "");
        sheet_number(&sheet, "idle", idle[process - profile->processes.items]);
        sheet_text(&sheet, "program", process->program);
        sheet_text(&sheet, "host", process->host);
        sheet_number(&sheet, "rank", rank_figure(process));
        sheet_number(&sheet, "pid", pid_figure(process));
        sheet_number(&sheet, "count", (double)process_count(process));
        sheet_number(&sheet, "parent", process->parent_pid);
        sheet_text(&sheet, "state", ending_names[process->ending]);
        sheet_number(&sheet, "wall", process->wall_ns);
        sheet_number(&sheet, "cpu", cpu_ns[process - profile->processes.items]);
        sheet_end_row(&sheet);
    }
    mem_free(cpu_ns);
    mem_free(names);
    mem_free(idle);
    sheet_finish(&sheet, page, "processes");

    struct ranks ranks = ranks_of(profile);
    if (ranks.all.count) {
        add_ranks(page, &ranks);
        add_spreads(page, ranks.spreads, profile->functions.count);
        add_verdict(page, &ranks, profile);
    }
    ranks_free(&ranks);
}
