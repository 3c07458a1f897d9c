/* Processes and, for a parallel job, its ranks and each function's spread over them. */
#include "collector/analysis/process_order.h"
#include "collector/analysis/wrappers.h"
#include "collector/report/ranks.h"
#include "lib/base/files.h"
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
        sheet_number(&sheet, "slowest", isnan(spread->max_ns) ? NAN : (double)spread->slowest);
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

static void add_identity(struct sheet *sheet, const struct process *process) {
    sheet_text(sheet, "program", path_name(process->program));
    sheet_text(sheet, "path", process->program);
    sheet_text(sheet, "host", process->host);
    sheet_number(sheet, "rank", rank_figure(process));
    sheet_number(sheet, "pid", pid_figure(process));
    sheet_number(sheet, "count", (double)process_count(process));
    sheet_number(sheet, "parent", process->parent_pid);
    sheet_text(sheet, "state", ending_names[process->ending]);
    sheet_number(sheet, "wall", process->wall_ns);
}

static void add_processes(struct page *page, struct profile *profile) {
    struct sheet sheet = {0}, subtotals = {0};
    struct measure measure = measure_of(profile);
    double *cpu_ns = processes_cpu_ns(profile);
    const char **names = processes_names(profile);
    bool *idle = idle_wrappers(profile);
    struct groups threads = threads_by_process(profile);
    struct subtotal_sums sums = subtotal_sums_for(profile);
    for (uint32_t i = 0; i < profile->processes.count; i++) {
        EACH_IN_GROUP (thread, threads, i)
            subtotal_sums_add(&sums, &profile->threads.items[thread->id]);
        struct usage usage = usage_of(profile, &measure, NULL, &sums);
        add_identity(&sheet, &profile->processes.items[i]);
        sheet_text(&sheet, "name", names[i] ?: "");
        sheet_number(&sheet, "idle", idle[i]);
        sheet_number(&sheet, "functions", (double)sums.subtotals.count);
        sheet_number(&sheet, "calls", usage.sum.calls);
        sheet_number(&sheet, "timed", usage.sum.total_ns);
        sheet_number(&sheet, "estimated", usage.estimated);
        sheet_number(&sheet, "cpu",
                     profile->only_phase || isnan(cpu_ns[i]) ? usage.sum.self_cpu_ns : cpu_ns[i]);
        sheet_end_row(&sheet);
        sheet_busiest(&subtotals, profile, &measure, i, profile->processes.count, &sums);
        subtotal_sums_clear(&sums);
    }
    mem_free(cpu_ns);
    mem_free(names);
    mem_free(idle);
    groups_free(&threads);
    subtotal_sums_free(&sums);
    sheet_finish(&sheet, page, "processes");
    sheet_finish(&subtotals, page, "process_subtotals");
}

void page_add_processes(struct page *page, struct profile *profile) {
    add_processes(page, profile);
    struct ranks ranks = ranks_of(profile);
    if (ranks.all.count) {
        add_ranks(page, &ranks);
        add_spreads(page, ranks.spreads, profile->functions.count);
        add_verdict(page, &ranks, profile);
    }
    ranks_free(&ranks);
}
