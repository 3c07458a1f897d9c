/* Threads, each with the functions that kept it busiest. */
#include "collector/analysis/process_order.h"
#include "collector/analysis/usage.h"
#include "tools/phprof/html/sections.h"

/* Threads, or processes, divide these rows between them, so that a large job still makes a small
 * page. */
enum { MOST_SUBTOTALS = 200000, FEWEST_SUBTOTALS_EACH = 3 };

static void add_thread(struct sheet *sheet, const struct profile *profile,
                       const struct measure *measure, const struct thread *thread,
                       const struct subtotal_sums *sums) {
    struct usage usage = usage_of(profile, measure, NULL, sums);
    sheet_index(sheet, "process", thread->process);
    sheet_index(sheet, "tid", thread->tid);
    sheet_text(sheet, "name", thread->name);
    sheet_number(sheet, "threads", (double)thread->threads);
    sheet_number(sheet, "functions", (double)sums->subtotals.count);
    sheet_number(sheet, "calls", usage.sum.calls);
    sheet_number(sheet, "timed", usage.sum.total_ns);
    sheet_number(sheet, "cpu", thread_cpu_ns(thread));
    sheet_number(sheet, "blocked", usage.sum.blocked_ns);
    sheet_number(sheet, "estimated", usage.estimated);
    sheet_end_row(sheet);
}

void sheet_busiest(struct sheet *sheet, struct profile *profile, const struct measure *measure,
                   uint32_t owner, size_t owner_count, const struct subtotal_sums *sums) {
    size_t kept = FEWEST_SUBTOTALS_EACH + MOST_SUBTOTALS / owner_count;
    struct rows rows = {0};
    for (uint32_t i = 0; i < sums->subtotals.count; i++) {
        struct portion portion = portion_of(profile, &sums->subtotals.items[i]);
        double key = portion_figure(profile, &portion, measure->self);
        ARRAY_PUSH(rows.list, (struct row){i, portion.function, key});
    }
    if (rows.list.count > kept) {
        sort_rows(rows.list.items, rows.list.count, profile, measure->self);
        rows.list.count = kept;
    }
    ARRAY_EACH (row, rows.list) {
        struct portion portion = portion_of(profile, &sums->subtotals.items[row->id]);
        sheet_index(sheet, "owner", owner);
        sheet_index(sheet, "function", portion.function);
        sheet_number(sheet, "calls", portion.calls);
        sheet_number(sheet, "total", portion.total_ns);
        sheet_number(sheet, "self", portion.self_ns);
        sheet_number(sheet, "self_cpu", portion.self_cpu_ns);
        sheet_number(sheet, "blocked", portion.blocked_ns);
        sheet_end_row(sheet);
    }
    mem_free(rows.list.items);
}

void page_add_threads(struct page *page, struct profile *profile) {
    struct measure measure = measure_of(profile);
    struct sheet threads = {0}, subtotals = {0};
    struct subtotal_sums sums = subtotal_sums_for(profile);
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        subtotal_sums_add(&sums, &profile->threads.items[i]);
        add_thread(&threads, profile, &measure, &profile->threads.items[i], &sums);
        sheet_busiest(&subtotals, profile, &measure, i, profile->threads.count, &sums);
        subtotal_sums_clear(&sums);
    }
    subtotal_sums_free(&sums);
    sheet_finish(&threads, page, "threads");
    sheet_finish(&subtotals, page, "subtotals");
}
