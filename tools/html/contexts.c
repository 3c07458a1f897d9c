/* Who called whom: the call tree, the calls from each site, and the slowest calls. */
#include "tools/html/sections.h"
#include "tools/views/view.h"

void page_add_sites(struct page *page, const struct profile *profile) {
    struct sheet sheet = {0};
    struct buffer place = {0};
    ARRAY_EACH (site, profile->sites) {
        buffer_clear(&place);
        spell_site(&place, profile, site);
        sheet_text(&sheet, "place", buffer_text(&place));
        sheet_label(&sheet, "function", site->function);
        sheet_end_row(&sheet);
    }
    buffer_free(&place);
    sheet_finish(&sheet, page, "sites");
}

static void add_nodes(struct page *page, const struct profile *profile) {
    struct sheet sheet = {0};
    double *totals = profile_node_totals(profile);
    ARRAY_EACH (node, profile->nodes) {
        sheet_index(&sheet, "parent", node->parent);
        sheet_index(&sheet, "function", node->function);
        sheet_number(&sheet, "calls", (double)node->calls);
        sheet_number(&sheet, "self", node->self_ns);
        sheet_number(&sheet, "total", totals[node - profile->nodes.items]);
        sheet_end_row(&sheet);
    }
    mem_free(totals);
    sheet_finish(&sheet, page, "nodes");
}

static void add_calls(struct page *page, const struct profile *profile) {
    struct sheet sheet = {0};
    ARRAY_EACH (call, profile->calls) {
        sheet_index(&sheet, "caller", call->caller);
        sheet_index(&sheet, "callee", call->callee);
        sheet_index(&sheet, "site", call->site);
        sheet_number(&sheet, "calls", (double)call->calls);
        sheet_number(&sheet, "total", call->total_ns);
        sheet_end_row(&sheet);
    }
    sheet_finish(&sheet, page, "calls");
}

static void add_stack(struct sheet *frames, const struct slow_call *call, uint32_t row) {
    ARRAY_EACH (site, call->stack) {
        sheet_index(frames, "call", row);
        sheet_index(frames, "site", *site);
        sheet_end_row(frames);
    }
}

static void add_slowest(struct page *page, const struct profile *profile) {
    struct sheet sheet = {0}, frames = {0};
    for (uint32_t function = 0; function < profile->functions.count; function++)
        ARRAY_EACH (call, profile->functions.items[function].slowest) {
            add_stack(&frames, call, (uint32_t)sheet.row_count);
            sheet_index(&sheet, "function", function);
            sheet_decimal(&sheet, "duration", call->duration_ns);
            sheet_number(&sheet, "start", call->start_ns);
            sheet_index(&sheet, "thread", call->thread);
            sheet_index(&sheet, "tid", call->tid);
            sheet_index(&sheet, "node", call->node);
            sheet_index(&sheet, "site", call->site);
            sheet_end_row(&sheet);
        }
    sheet_finish(&sheet, page, "slowest");
    sheet_finish(&frames, page, "frames");
}

void page_add_contexts(struct page *page, const struct profile *profile) {
    add_nodes(page, profile);
    add_calls(page, profile);
    add_slowest(page, profile);
}
