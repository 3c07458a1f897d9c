/* Sampled callees can add up to more than their caller, or a sampled caller to less than its timed
 * callees. The estimates are then adjusted so that the tree adds up; measured times are kept. */
#include "collector/tables/lane_sums.h"

#include <sys/param.h>

struct extent {
    double recorded; /* the context's inclusive time */
    double least;    /* how much of that was measured, in it or below it */
    double fitted;
    double callees_least, callees_wanted, callees_fitted;
};

static bool is_context(const struct lane_sums *sums, size_t index) {
    return sums->edges.items[index].context == index && sums->edges.items[index].parent != NONE;
}

static void add_up(const struct lane_sums *sums, struct extent *extents) {
    for (size_t i = sums->edges.count; i--;) {
        const struct edge_sums *context = &sums->edges.items[i];
        if (!is_context(sums, i))
            continue;
        struct extent *own = &extents[i], *caller = &extents[context->parent];
        own->recorded += context->self_ticks;
        own->least = MAX(own->callees_least, context->estimated ? 0 : own->recorded);
        own->fitted = MAX(own->recorded, own->least);
        caller->recorded += own->recorded;
        caller->callees_least += own->least;
        caller->callees_wanted += own->fitted;
    }
}

static void distribute(const struct lane_sums *sums, struct extent *extents) {
    for (size_t i = 0; i < sums->edges.count; i++) {
        if (!is_context(sums, i))
            continue;
        uint32_t parent = sums->edges.items[i].parent;
        struct extent *own = &extents[i], *caller = &extents[parent];
        double room = caller->fitted - caller->callees_least;
        double asked = caller->callees_wanted - caller->callees_least;
        if (is_context(sums, parent) && asked > room && asked > 0)
            own->fitted = own->least + (own->fitted - own->least) * room / asked;
        caller->callees_fitted += own->fitted;
    }
}

void fit_estimates(struct lane_sums *sums) {
    struct extent *extents = mem_zeroed(sums->edges.count, sizeof *extents);
    add_up(sums, extents);
    distribute(sums, extents);
    for (size_t i = 0; i < sums->edges.count; i++) {
        struct edge_sums *context = &sums->edges.items[i];
        if (!is_context(sums, i))
            continue;
        context->self_ticks = MAX(extents[i].fitted - extents[i].callees_fitted, 0);
        if (context->subtotal != NONE && !context->edge.nested)
            sums->subtotals.items[context->subtotal].total_ticks +=
                extents[i].fitted - extents[i].recorded;
    }
    mem_free(extents);
}
