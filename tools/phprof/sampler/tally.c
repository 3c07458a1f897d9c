#include "tools/phprof/sampler/tally.h"

/* Past this many, a sample on a new path keeps only its innermost frames. */
enum { MOST_NODES = 500000, FRAMES_WITHOUT_ROOM = 2 };

/* A call path, outermost first, with recursion folded as `struct node` says. */
struct path_so_far {
    size_t count;
    struct {
        uint32_t function;
        bool is_repeat;
    } steps[MOST_FRAMES + 2];
};

static bool is_repeat(struct tally *tally, uint32_t function) {
    while (tally->last_sample.count <= function)
        ARRAY_PUSH(tally->last_sample, 0);
    bool repeats = tally->last_sample.items[function] == tally->samples;
    tally->last_sample.items[function] = tally->samples;
    return repeats;
}

static void extend(struct tally *tally, struct path_so_far *path, uint32_t function) {
    bool repeats = is_repeat(tally, function);
    for (size_t i = path->count; repeats && i--;) {
        if (path->steps[i].function == function) {
            path->count = i + 1;
            return;
        }
        if (!path->steps[i].is_repeat)
            break;
    }
    path->steps[path->count].function = function;
    path->steps[path->count++].is_repeat = repeats;
}

static uint32_t special(struct profile *profile, const char *symbol) {
    return profile_function(
        profile, &(struct function){.symbol = symbol, .module = NONE, .kind = KIND_SAMPLED});
}

static void make_path(struct tally *tally, struct path_so_far *path, const struct stack *stack,
                      const struct sample *sample) {
    const char *leaf = stack->in_probe ? SAMPLED_PROBE : sample->in_kernel ? SAMPLED_KERNEL : NULL;
    path->count = 0;
    if (stack->count ? stack->is_cut : !leaf)
        extend(tally, path, special(tally->profile, SAMPLED_CUT));
    for (size_t i = stack->count; i--;)
        extend(tally, path, stack->functions[i]);
    if (leaf)
        extend(tally, path, special(tally->profile, leaf));
}

static uint32_t node_of(struct profile *profile, const struct path_so_far *path) {
    uint32_t node = NONE;
    size_t first = 0;
    if (profile->nodes.count >= MOST_NODES && path->count > FRAMES_WITHOUT_ROOM) {
        node = profile_node(profile, NONE, special(profile, SAMPLED_CUT));
        first = path->count - FRAMES_WITHOUT_ROOM;
    }
    for (size_t i = first; i < path->count; i++)
        node = profile_node(profile, node, path->steps[i].function);
    return node;
}

static void add_subtotal(struct thread_tally *thread, uint32_t function, double total_ns,
                         double self_ns) {
    uint64_t place = map_get(&thread->places, function);
    if (!place) {
        ARRAY_PUSH(thread->subtotals, (struct subtotal){.function = function});
        map_put(&thread->places, function, place = thread->subtotals.count);
    }
    struct subtotal *subtotal = &thread->subtotals.items[place - 1];
    subtotal->total_ns += total_ns;
    subtotal->parts.cpu_ns = subtotal->self_ns += self_ns;
}

static void add_path(struct thread_tally *thread, uint32_t node, double ns) {
    uint64_t place = map_get(&thread->path_places, node);
    if (!place) {
        ARRAY_PUSH(thread->paths, (struct sampled_path){.node = node});
        map_put(&thread->path_places, node, place = thread->paths.count);
    }
    thread->paths.items[place - 1].ns += ns;
}

void tally_add(struct tally *tally, struct thread_tally *thread, const struct stack *stack,
               const struct sample *sample) {
    struct profile *profile = tally->profile;
    struct path_so_far path;
    double weight = (double)sample->weight_ns;
    tally->samples++;
    tally->sampled_ns += sample->weight_ns;
    tally->probe_samples += stack->in_probe;
    tally->probe_ns += stack->in_probe ? sample->weight_ns : 0;
    make_path(tally, &path, stack, sample);
    uint32_t place = node_of(profile, &path);
    struct node *node = &profile->nodes.items[place];
    node->parts.cpu_ns = node->self_ns += weight;
    add_path(thread, place, weight);
    for (size_t i = 0; i < path.count; i++) {
        if (path.steps[i].is_repeat)
            continue;
        struct function *function = &profile->functions.items[path.steps[i].function];
        double self_ns = path.steps[i].function == node->function ? weight : 0;
        function->cpu_ns = function->total_ns += weight;
        function->parts.cpu_ns = function->self_ns += self_ns;
        add_subtotal(thread, path.steps[i].function, weight, self_ns);
    }
}

/* A share's error grows with its square root. */
double tally_spread(const struct tally *tally) {
    double roots = 0;
    ARRAY_EACH (function, tally->profile->functions)
        roots += __builtin_sqrt(function->self_ns);
    roots -= __builtin_sqrt((double)tally->probe_ns);
    return roots * roots / (double)(tally->sampled_ns - tally->probe_ns);
}

void thread_tally_merge(struct thread_tally *into, const struct thread_tally *from) {
    ARRAY_EACH (subtotal, from->subtotals)
        add_subtotal(into, subtotal->function, subtotal->total_ns, subtotal->self_ns);
    ARRAY_EACH (path, from->paths)
        add_path(into, path->node, path->ns);
}

void thread_tally_free(struct thread_tally *thread) {
    map_free(&thread->places);
    mem_free(thread->subtotals.items);
    map_free(&thread->path_places);
    mem_free(thread->paths.items);
    *thread = (struct thread_tally){0};
}
