/* Who called whom: the call tree, the calls from each site, and the slowest calls. */
#include "collector/analysis/call_tree.h"
#include "collector/analysis/callees.h"
#include "collector/analysis/callers.h"
#include "collector/analysis/heaviest.h"
#include "collector/analysis/timeline.h"
#include "tools/phprof/html/sections.h"
#include "tools/phprof/views/view.h"

#include <math.h>
#include <string.h>

enum { MOST_NODES = 200000 };

void page_add_sites(struct page *page, const struct profile *profile) {
    struct sheet sheet = {0};
    struct buffer place = {0};
    struct sheet_names names = {0};
    ARRAY_EACH (site, profile->sites)
        sheet_names_add(&names, site->function);
    ARRAY_EACH (site, profile->sites) {
        buffer_clear(&place);
        spell_site(&place, profile, site);
        sheet_text(&sheet, "place", buffer_text(&place));
        sheet_name(&sheet, &names);
        sheet_end_row(&sheet);
    }
    buffer_free(&place);
    sheet_finish(&sheet, page, "sites");
}

/* The page gets the nodes depth first. */
struct layout {
    struct call_tree tree;
    uint32_t *rows;  /* for each node */
    uint32_t *sizes; /* for each node: the rows that it and its descendants take */
    struct sheet sheet;
};

static void add_node(void *context, uint32_t index, size_t depth, bool is_last) {
    (void)is_last;
    struct layout *layout = context;
    struct sheet *sheet = &layout->sheet;
    const struct node *node = &layout->tree.profile->nodes.items[index];
    layout->rows[index] = (uint32_t)sheet->row_count;
    sheet_index(sheet, "parent", node->parent == NONE ? NONE : layout->rows[node->parent]);
    sheet_index(sheet, "function", node->function);
    sheet_index(sheet, "depth", (uint32_t)depth + 1);
    sheet_number(sheet, "size", layout->sizes[index]);
    struct portion portion = call_tree_portion(&layout->tree, index);
    sheet_number(sheet, "calls", portion.calls);
    sheet_number(sheet, "self", node->self_ns);
    sheet_number(sheet, "total", layout->tree.totals[index].total_ns);
    sheet_number(sheet, "self_cpu", node->parts.cpu_ns);
    sheet_number(sheet, "cpu", layout->tree.totals[index].parts.cpu_ns);
    sheet_end_row(sheet);
}

/* A large tree keeps the paths with the most running or wall time. Their totals stay whole. */
static bool *choose_nodes(const struct profile *profile) {
    size_t count = profile->nodes.count;
    double *weights = profile_node_weights(profile, FIGURE_SELF);
    double *running = profile_node_weights(profile, FIGURE_SELF_CPU);
    double timed_ns = profile_timed_ns(profile) + 1, cpu_ns = measure_of(profile).whole_ns + 1;
    for (size_t i = 0; i < count; i++)
        weights[i] = weights[i] / timed_ns + running[i] / cpu_ns;
    ARRAY_EACH (function, profile->functions)
        ARRAY_EACH (call, function->slowest)
            for (uint32_t at = call->node; at != NONE && !isinf(weights[at]);
                 at = profile->nodes.items[at].parent)
                weights[at] = INFINITY;
    size_t needed = 0;
    for (size_t i = 0; i < count; i++)
        needed += !!isinf(weights[i]);
    bool *shown = memset(mem_zeroed(count, sizeof *shown), true, count * sizeof *shown);
    keep_heaviest(profile, weights, NULL, needed + MOST_NODES, shown);
    mem_free(weights);
    mem_free(running);
    return shown;
}

/* Returns each node's row, for the caller to free. Those of the slowest calls all have one. */
static uint32_t *add_nodes(struct page *page, const struct profile *profile) {
    size_t count = profile->nodes.count;
    bool *shown = choose_nodes(profile);
    struct layout layout = {.tree = call_tree_of(profile, shown),
                            .rows = mem_zeroed(count, sizeof(uint32_t)),
                            .sizes = mem_zeroed(count, sizeof(uint32_t))};
    for (size_t i = count; i--;) {
        layout.sizes[i] += shown[i];
        if (profile->nodes.items[i].parent != NONE)
            layout.sizes[profile->nodes.items[i].parent] += layout.sizes[i];
    }
    mem_free(shown);
    call_tree_walk(&layout.tree, add_node, &layout);
    sheet_finish(&layout.sheet, page, "nodes");
    call_tree_free(&layout.tree);
    mem_free(layout.sizes);
    return layout.rows;
}

static void add_calls(struct page *page, const struct profile *profile) {
    struct sheet sheet = {0};
    struct callers callers = callers_by_line(profile, page->sites, NULL, FIGURE_TOTAL);
    ARRAY_EACH (caller, callers.list) {
        sheet_index(&sheet, "caller", caller->function);
        sheet_index(&sheet, "callee", caller->portion.function);
        sheet_index(&sheet, "site", caller->site);
        sheet_number(&sheet, "calls", caller->portion.calls);
        sheet_number(&sheet, "total", caller->portion.total_ns);
        sheet_number(&sheet, "cpu", caller->portion.cpu_ns);
        sheet_end_row(&sheet);
    }
    callers_free(&callers);
    sheet_finish(&sheet, page, "calls");
}

static void add_stack(struct sheet *frames, const struct slow_call *call, uint32_t row) {
    ARRAY_EACH (site, call->stack) {
        sheet_index(frames, "call", row);
        sheet_index(frames, "site", *site);
        sheet_end_row(frames);
    }
}

static void add_inside(struct sheet *inside, const struct profile *profile,
                       const struct slow_call *call, uint32_t row) {
    struct callees callees = callees_of(profile, call, CALLEES_KEPT);
    ARRAY_EACH (callee, callees) {
        sheet_index(inside, "call", row);
        sheet_index(inside, "function", callee->function);
        sheet_number(inside, "calls", (double)callee->calls);
        sheet_number(inside, "total", callee->total_ns);
        sheet_number(inside, "self", callee->self_ns);
        sheet_end_row(inside);
    }
}

static void add_slowest(struct page *page, const struct profile *profile,
                        const uint32_t *node_rows) {
    const struct process *first = profile_first_process(profile);
    struct sheet sheet = {0}, frames = {0}, inside = {0};
    for (uint32_t function = 0; function < profile->functions.count; function++)
        ARRAY_EACH (call, profile->functions.items[function].slowest) {
            if (!function_is_timed(&profile->functions.items[function]))
                break;
            add_stack(&frames, call, (uint32_t)sheet.row_count);
            add_inside(&inside, profile, call, (uint32_t)sheet.row_count);
            sheet_index(&sheet, "function", function);
            sheet_decimal(&sheet, "duration", call->duration_ns);
            sheet_number(&sheet, "start", slow_call_start_ns(profile, first, call));
            sheet_number(&sheet, "blocked", call->has_waits ? call->blocked_ns : NAN);
            sheet_number(&sheet, "preempted", call->has_waits ? call->preempted_ns : NAN);
            sheet_number(&sheet, "missing", call->has_inside ? call->missing_ns : NAN);
            sheet_text(&sheet, "value", call->value ? call->value : "");
            sheet_index(&sheet, "thread", call->thread);
            sheet_index(&sheet, "tid", call->tid);
            sheet_index(&sheet, "node", call->node == NONE ? NONE : node_rows[call->node]);
            sheet_index(&sheet, "site", call->site);
            sheet_end_row(&sheet);
        }
    sheet_finish(&sheet, page, "slowest");
    sheet_finish(&frames, page, "frames");
    sheet_finish(&inside, page, "inside");
}

/* What the slowest calls' starts are counted from. */
static void add_origin(struct page *page, const struct process *first) {
    struct sheet sheet = {0};
    sheet_number(&sheet, "unix_us", first ? (double)first->started_unix_ns / 1e3 : 0);
    sheet_end_row(&sheet);
    sheet_finish(&sheet, page, "origin");
}

void page_add_contexts(struct page *page, const struct profile *profile) {
    uint32_t *node_rows = add_nodes(page, profile);
    add_calls(page, profile);
    add_slowest(page, profile, node_rows);
    add_origin(page, profile_first_process(profile));
    mem_free(node_rows);
}
