#include "tools/phprof/export/stacks.h"

#include "collector/analysis/call_tree.h"
#include "tools/phprof/common/command.h"

#include <sys/param.h>

struct walk {
    const struct node *nodes;
    void (*visit)(const struct stack *, void *);
    void *context;
    struct stack stack;
    size_t too_deep;
};

static void visit_node(void *context, uint32_t node, size_t depth, bool is_last) {
    (void)is_last;
    struct walk *walk = context;
    walk->too_deep += depth >= MOST_FRAMES;
    walk->stack.node = &walk->nodes[node];
    walk->stack.depth = MIN(depth + 1, MOST_FRAMES);
    walk->stack.functions[walk->stack.depth - 1] = walk->nodes[node].function;
    walk->visit(&walk->stack, walk->context);
}

void walk_stacks(const struct profile *profile, const bool *shown,
                 void (*visit)(const struct stack *, void *), void *context) {
    struct call_tree tree = call_tree_of(profile, shown);
    struct walk walk = {.nodes = profile->nodes.items, .visit = visit, .context = context};
    call_tree_walk(&tree, visit_node, &walk);
    call_tree_free(&tree);
    if (walk.too_deep)
        warn_user("stacks deeper than %d frames lost their inner callers (%zu of them)",
                  MOST_FRAMES, walk.too_deep);
}

void focus_stacks(struct profile *profile, const bool *chosen) {
    enum focus *focus = profile_focus(profile, chosen);
    for (size_t i = 0; i < profile->nodes.count; i++) {
        if (focus[i] != FOCUS_WITHIN) {
            profile->nodes.items[i].self_ns = 0;
            profile->nodes.items[i].parts = (struct self_parts){0};
        }
        if (focus[i] == FOCUS_OUTSIDE)
            profile->nodes.items[i].calls = 0;
    }
    mem_free(focus);
}
