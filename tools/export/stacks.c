#include "tools/export/stacks.h"

#include "tools/command.h"

#include <sys/param.h>

struct links {
    uint32_t first_child, next_sibling;
};

/* The entry after the last node's holds the first root. */
static struct links *link_nodes(const struct profile *profile) {
    size_t count = profile->nodes.count;
    struct links *links = mem_resize(NULL, (count + 1) * sizeof *links);
    for (size_t i = 0; i <= count; i++)
        links[i].first_child = NONE;
    for (size_t i = count; i--;) {
        uint32_t parent = profile->nodes.items[i].parent;
        struct links *above = &links[parent == NONE ? count : parent];
        links[i].next_sibling = above->first_child;
        above->first_child = (uint32_t)i;
    }
    return links;
}

void walk_stacks(const struct profile *profile, void (*visit)(const struct stack *, void *),
                 void *context) {
    const struct node *nodes = profile->nodes.items;
    struct links *links = link_nodes(profile);
    struct stack stack;
    size_t depth = 1, too_deep = 0;
    for (uint32_t at = links[profile->nodes.count].first_child; at != NONE;) {
        too_deep += depth > MOST_FRAMES;
        stack.node = &nodes[at];
        stack.depth = MIN(depth, MOST_FRAMES);
        stack.functions[stack.depth - 1] = nodes[at].function;
        visit(&stack, context);
        if (links[at].first_child != NONE) {
            at = links[at].first_child;
            depth++;
            continue;
        }
        for (; links[at].next_sibling == NONE && depth > 1; depth--)
            at = nodes[at].parent;
        at = links[at].next_sibling;
    }
    mem_free(links);
    if (too_deep)
        warn_user("stacks deeper than %d frames lost their inner callers (%zu of them)",
                  MOST_FRAMES, too_deep);
}

void focus_stacks(struct profile *profile, const bool *chosen) {
    struct node *nodes = profile->nodes.items;
    size_t count = profile->nodes.count;
    bool *kept = mem_zeroed(count, sizeof *kept);
    for (size_t i = 0; i < count; i++) {
        kept[i] = chosen[nodes[i].function] || (nodes[i].parent != NONE && kept[nodes[i].parent]);
        if (!kept[i])
            nodes[i].self_ns = 0;
    }
    for (size_t i = count; i--;) {
        if (!kept[i])
            nodes[i].calls = 0;
        else if (nodes[i].parent != NONE)
            kept[nodes[i].parent] = true;
    }
    mem_free(kept);
}
