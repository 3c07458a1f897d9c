/* One lane while it is collected. For collect_lane.c and the files that it calls. */
#pragma once

#include "collector/tables/tables_view.h"

/* There can be hundreds of thousands, so each is small. */
struct edge_sums {
    table_ref call, phase;
    uint32_t subtotal;        /* or NONE, for roots and excluded functions */
    uint32_t context, parent; /* indexes of edge_sums, or NONE */
    uint64_t calls;
    double ticks;
    bool nested, is_shared;

    /* Of a context. */
    bool is_left_out; /* of the tree, where its time goes to the nearest node above */
    uint32_t node;
    uint32_t waits; /* an index, or 0 */
    double self_ticks;
};

struct context_waits {
    struct waits own;
    double all, all_unknown; /* in it and below it */
};

/* One function's figures in this lane. */
struct lane_subtotal {
    uint32_t function;
    uint64_t calls;
    uint64_t accounted_calls; /* those that have a duration, or are open */
    uint64_t counted_calls;
    double total_ticks, self_ticks;
    double outermost_ticks; /* of the calls that are known not to be inside another of its own */
    double shared_ticks;    /* of those from shared contexts, which may be */
    struct self_parts parts;
    double all_waits, all_unknown; /* in `total_ticks` */
};

/* A part of the time since the lane's last event. */
struct open_stretch {
    table_ref phase;  /* not set in the first, which is in the lane's own */
    uint32_t context; /* of the innermost open call */
    uint64_t start, end;
};

struct lane_sums {
    struct tables_view *view;
    const struct lane *lane;
    uint32_t thread;
    bool rations_contexts;
    ARRAY(struct edge_sums) edges;
    ARRAY(table_ref) refs; /* of the edges, and so in order */
    ARRAY(struct context_waits) waits;
    ARRAY(struct lane_subtotal) subtotals;
    ARRAY(struct open_stretch) open_stretches; /* one for each phase */
    struct map subtotal_by_function;           /* indexes, plus one */
    struct map open_values;                    /* by row: the ticks of its open calls so far */
};

/* NONE and NULL where there is none. */
uint32_t edge_index(const struct lane_sums *sums, table_ref ref);
struct lane_subtotal *subtotal_of_edge(struct lane_sums *sums, struct edge_sums *edge);
struct lane_subtotal *subtotal_of_function(struct lane_sums *sums, table_ref function,
                                           table_ref phase);

/* NULL if the lane has no figures of that function. */
const struct lane_subtotal *used_subtotal(const struct lane_sums *sums, table_ref function,
                                          table_ref phase);
/* The edge's caller and site, without figures. */
struct call call_along(struct lane_sums *sums, const struct edge_sums *edge);

/* collect_values.c. The first comes once the subtotals have their calls. */
void add_outcomes(struct lane_sums *sums);
void add_open_values(struct lane_sums *sums, const struct frame *frame, uint32_t function,
                     uint64_t ticks);
/* The text of a slow call's value, or NULL. */
const char *view_value(struct tables_view *view, const struct tally *tally, table_ref row);

/* collect_tree.c. The second is NONE for a context that is not in the tree. */
void add_tree(struct lane_sums *sums);
uint32_t node_of_context(const struct lane_sums *sums, uint32_t context);

/* collect_stack.c */
uint64_t end_of_open_calls(struct tables_view *view, const struct lane *lane);
void add_timeline(struct lane_sums *sums);
void add_open_calls(struct lane_sums *sums);

/* collect_phases.c. The first fills `open_stretches`, with one at least. The second gives them
 * their contexts, or drops them if no call is open. */
void find_open_stretches(struct lane_sums *sums, uint64_t end);
void add_later_phases(struct lane_sums *sums, const struct frame *frames, size_t count);

/* collect_waits.c, once each context has its self time. */
void add_waits(struct lane_sums *sums);
struct context_waits *waits_of(struct lane_sums *sums, struct edge_sums *context);
/* Its running time can be below zero, as a shared context's self time can. */
struct self_parts parts_of_context(const struct lane_sums *sums, const struct edge_sums *context);

/* collect_openmp.c, once each context has its own waits. */
void add_openmp(struct lane_sums *sums);
void add_spin_of_call(const struct profile *profile, uint32_t function, struct slow_call *call);
