/* Threads, each with the functions that kept it busiest. */
#include "collector/analysis/selection.h"
#include "collector/analysis/usage.h"
#include "tools/phprof/html/sections.h"

/* The threads divide these rows between them, so that a large job still makes a small page. */
enum { MOST_SUBTOTALS = 200000, FEWEST_SUBTOTALS_A_THREAD = 3 };

static void add_thread(struct sheet *sheet, const struct profile *profile,
                       const struct thread *thread, const struct subtotal_sums *sums) {
    struct usage usage = usage_of(profile, NULL, sums);
    sheet_index(sheet, "process", thread->process);
    sheet_index(sheet, "tid", thread->tid);
    sheet_text(sheet, "name", thread->name);
    sheet_number(sheet, "threads", (double)thread->threads);
    sheet_number(sheet, "functions", (double)sums->subtotals.count);
    sheet_number(sheet, "calls", usage.calls);
    sheet_number(sheet, "timed", usage.time_ns);
    sheet_number(sheet, "estimated", usage.estimated);
    sheet_end_row(sheet);
}

static void add_busiest(struct sheet *sheet, struct profile *profile, uint32_t thread,
                        const struct subtotal_sums *sums) {
    size_t kept = FEWEST_SUBTOTALS_A_THREAD + MOST_SUBTOTALS / profile->threads.count;
    struct rows rows = {0};
    for (uint32_t i = 0; i < sums->subtotals.count; i++) {
        const struct subtotal *subtotal = &sums->subtotals.items[i];
        ARRAY_PUSH(rows.list, (struct row){i, subtotal->function, subtotal->self_ns});
    }
    if (rows.list.count > kept) {
        sort_rows(rows.list.items, rows.list.count, profile, FIGURE_SELF);
        rows.list.count = kept;
    }
    ARRAY_EACH (row, rows.list) {
        const struct subtotal *subtotal = &sums->subtotals.items[row->id];
        sheet_index(sheet, "thread", thread);
        sheet_index(sheet, "function", subtotal->function);
        sheet_number(sheet, "calls", (double)subtotal->calls);
        sheet_number(sheet, "total", subtotal->total_ns);
        sheet_number(sheet, "self", subtotal->self_ns);
        sheet_end_row(sheet);
    }
    mem_free(rows.list.items);
}

void page_add_threads(struct page *page, struct profile *profile) {
    struct sheet threads = {0}, subtotals = {0};
    struct subtotal_sums sums = subtotal_sums_for(profile);
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        subtotal_sums_add(&sums, &profile->threads.items[i]);
        add_thread(&threads, profile, &profile->threads.items[i], &sums);
        add_busiest(&subtotals, profile, i, &sums);
        subtotal_sums_clear(&sums);
    }
    subtotal_sums_free(&sums);
    sheet_finish(&threads, page, "threads");
    sheet_finish(&subtotals, page, "subtotals");
}
