/* One lane while it is collected. For collect_lane.c and the files that it calls. */
#pragma once

#include "collector/tables/tables_view.h"

struct edge_sums {
    struct edge edge; /* copied, since the thread may go on */
    struct call_entry call;
    uint32_t subtotal; /* or NONE, for roots and excluded functions */
    uint32_t node, site;
    uint32_t context, parent; /* indexes of edge_sums, or NONE */
    table_ref phase;
    double ticks;
    double self_ticks; /* of a context */
    /* Of a context too: its own waits, and those in and below it. */
    struct waits waits;
    double all_waits, all_unknown;
};

/* One function's figures in this lane. */
struct lane_subtotal {
    uint32_t function;
    uint64_t calls;
    uint64_t accounted_calls; /* those that have a duration, or are open */
    uint64_t counted_calls;
    double total_ticks, self_ticks;
    struct self_parts parts;
    double all_waits, all_unknown; /* in `total_ticks` */
    bool read_cpu_clock;
};

struct lane_sums {
    struct tables_view *view;
    const struct lane *lane;
    uint32_t thread;
    ARRAY(struct edge_sums) edges;
    ARRAY(struct lane_subtotal) subtotals;
    struct map edge_by_ref, subtotal_by_function; /* indexes, plus one */
};

/* NONE and NULL where there is none. */
uint32_t edge_index(const struct lane_sums *sums, table_ref ref);
struct lane_subtotal *subtotal_of_edge(struct lane_sums *sums, struct edge_sums *edge);

/* collect_stack.c */
uint64_t end_of_open_calls(struct tables_view *view, const struct lane *lane);
/* The context of the innermost open call, or NONE. */
uint32_t open_context(const struct lane_sums *sums);
void add_timeline(struct lane_sums *sums);
void add_open_calls(struct lane_sums *sums);

/* collect_waits.c, once each context has its self time. */
void add_waits(struct lane_sums *sums);
struct self_parts parts_of_context(const struct lane_sums *sums, const struct edge_sums *context);
