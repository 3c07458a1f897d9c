/* Decides which functions of different builds are the same. Offsets and build ids do not survive a
 * rebuild, so a function is its name and its module's name. Namesakes in one module, such as static
 * functions of different files, are told apart by their callers, and then by their order. */
#include "collector/analysis/call_tree.h"
#include "lib/base/hash.h"
#include "lib/text/demangle.h"
#include "tools/phprof/common/namesakes.h"
#include "tools/phprof/diff/evidence.h"

#include <string.h>

struct candidate {
    const char *base_name, *module, *caller;
    enum kind kind;
    uint64_t position;
    size_t index;
};

/* Drops what compilers append to their copies of a function: f.isra.0, f() [clone .constprop.1].
 * A split-off part is not a copy, and stays apart from the function that calls it. */
static void add_base_name(struct buffer *out, const struct function *function, const char *name) {
    if (function->module == NONE)
        return buffer_add_text(out, name);
    /* By the symbol, since a name in Ada is known only while its build is there. */
    struct buffer full = {0};
    bool demangled = demangle(&full, function->symbol, NAME_FULL);
    name = demangled ? buffer_text(&full) : function->symbol;
    const char *suffix = demangled ? strstr(name, " [clone .") : clone_suffix(name);
    buffer_add(out, name, suffix ? (size_t)(suffix - name) : strlen(name));
    if (suffix && strstr(suffix, ".part."))
        buffer_add_text(out, ".part");
    buffer_free(&full);
}

static const char *base_name_of(struct profile *run, uint32_t function) {
    struct buffer base_name = {0};
    add_base_name(&base_name, &run->functions.items[function],
                  profile_function_name(run, function));
    const char *kept = profile_string(run, buffer_text(&base_name));
    buffer_free(&base_name);
    return kept;
}

/* By calls, or by time where the tree has none. */
static void find_callers(struct candidate *candidates, const struct profile *run) {
    double *heaviest = mem_zeroed(run->functions.count, sizeof *heaviest);
    double *totals = profile_node_totals(run);
    for (size_t i = 0; i < run->nodes.count; i++) {
        const struct node *node = &run->nodes.items[i];
        if (node->parent == NONE)
            continue;
        struct candidate *callee = &candidates[node->function];
        const char *caller = candidates[run->nodes.items[node->parent].function].base_name;
        double weight =
            function_is_timed(&run->functions.items[node->function]) ? node->calls : totals[i];
        double *most = &heaviest[node->function];
        if (weight > *most || (weight == *most && strcmp(caller, callee->caller) < 0)) {
            *most = weight;
            callee->caller = caller;
        }
    }
    mem_free(totals);
    mem_free(heaviest);
}

static struct candidate *list_candidates(struct profile *run) {
    struct candidate *candidates = mem_zeroed(run->functions.count, sizeof *candidates);
    for (uint32_t i = 0; i < run->functions.count; i++) {
        const struct function *function = &run->functions.items[i];
        candidates[i] = (struct candidate){.base_name = base_name_of(run, i),
                                           .module = profile_module_name(run, function->module),
                                           .caller = "",
                                           .kind = function->kind,
                                           .position = function->offset,
                                           .index = i};
    }
    find_callers(candidates, run);
    return candidates;
}

/* How much must agree, besides the name, for two candidates to be alike. */
enum { BY_MODULE = 1, BY_CALLER = 2 };

/* What one run only sampled, another may have counted. */
static int family_of(const struct candidate *candidate) {
    return kind_is_mark(candidate->kind) ? (int)candidate->kind : KIND_HOOK;
}

static int compare_by(const struct candidate *a, const struct candidate *b, unsigned fields) {
    int order = family_of(a) - family_of(b);
    if (!order)
        order = strcmp(a->base_name, b->base_name);
    if (!order && (fields & BY_MODULE))
        order = strcmp(a->module, b->module);
    if (!order && (fields & BY_CALLER))
        order = strcmp(a->caller, b->caller);
    return order;
}

static int compare_candidates(const void *left, const void *right, void *fields) {
    const struct candidate *a = left, *b = right;
    int order = compare_by(a, b, *(unsigned *)fields);
    return order ? order : COMPARE(a->position, b->position);
}

static struct series *add_series(struct evidence *evidence, const struct candidate *candidate,
                                 const char *name) {
    struct series series = {.name = profile_string(&evidence->strings, name),
                            .module = profile_string(&evidence->strings, candidate->module),
                            .base_name = profile_string(&evidence->strings, candidate->base_name),
                            .caller = profile_string(&evidence->strings, candidate->caller),
                            .kind = candidate->kind};
    struct series *added = mem_copy(&series, sizeof series);
    ARRAY_PUSH(evidence->functions, added);
    return added;
}

/* A place in one build. It comes first, because the sampler sees other namesakes in each run. */
static uint64_t place_key(const struct profile *run, const struct candidate *candidate,
                          uint64_t name_key) {
    uint32_t module = run->functions.items[candidate->index].module;
    const char *build = module == NONE ? "" : run->modules.items[module].build_id;
    return *build || !*candidate->base_name
               ? hash_text(build, map_mix(name_key, candidate->position))
               : 0;
}

struct series **match_functions(struct evidence *evidence, struct profile *run) {
    size_t count = run->functions.count, ordinal = 0;
    unsigned fields = BY_MODULE | BY_CALLER;
    struct candidate *candidates = list_candidates(run);
    mem_sort(candidates, count, sizeof *candidates, compare_candidates, &fields);
    const char **titles = namesakes_names(run, NULL);
    struct series **matches = mem_zeroed(count, sizeof(struct series *));
    for (size_t i = 0; i < count; i++) {
        const struct candidate *candidate = &candidates[i];
        bool has_namesake = (i > 0 && !compare_by(candidate - 1, candidate, BY_MODULE)) ||
                            (i + 1 < count && !compare_by(candidate, candidate + 1, BY_MODULE));
        ordinal = i > 0 && !compare_by(candidate - 1, candidate, fields) ? ordinal + 1 : 0;
        uint64_t key =
            hash_text(candidate->module, hash_text(candidate->base_name, family_of(candidate)));
        uint64_t place = place_key(run, candidate, key);
        if (has_namesake)
            key = hash_text(candidate->caller, map_mix(key, ordinal));
        key = *candidate->base_name ? key : place;
        struct series *series = (place ? map_get_pointer(&evidence->by_key, place) : NULL)
                                    ?: map_get_pointer(&evidence->by_key, key);
        if (!series) {
            series = add_series(evidence, candidate, profile_function_name(run, candidate->index));
            map_put(&evidence->by_key, key, (uintptr_t)series);
        }
        if (place)
            map_put(&evidence->by_key, place, (uintptr_t)series);
        series->has_namesake = has_namesake && *candidate->base_name;
        if (titles[candidate->index])
            series->title = profile_string(&evidence->strings, titles[candidate->index]);
        matches[candidate->index] = series;
    }
    mem_free(titles);
    mem_free(candidates);
    return matches;
}

static uint64_t key_identity(const struct series *owner, const char *key) {
    return hash_text(key, (uintptr_t)owner);
}

struct series *match_value(struct evidence *evidence, enum side side, const struct series *owner,
                           const char *key, const char *text) {
    uint64_t of_key = key_identity(owner, key), identity = hash_text(text, of_key);
    map_put(&evidence->sides_of_keys, of_key,
            map_get(&evidence->sides_of_keys, of_key) | 1U << side);
    if (!map_get(&evidence->values_by_key, identity)) {
        struct series series = {.owner = owner,
                                .key = profile_string(&evidence->strings, key),
                                .value = profile_string(&evidence->strings, text),
                                .kind = owner->kind};
        struct series *added = mem_copy(&series, sizeof series);
        ARRAY_PUSH(evidence->values, added);
        map_put(&evidence->values_by_key, identity, (uintptr_t)added);
    }
    return map_get_pointer(&evidence->values_by_key, identity);
}

bool value_is_comparable(const struct evidence *evidence, const struct series *series) {
    return map_get(&evidence->sides_of_keys, key_identity(series->owner, series->key)) ==
           (1U << SIDE_COUNT) - 1;
}

static void join(struct series *base, struct series *next) {
    base->sides[SIDE_NEW] = next->sides[SIDE_NEW];
    memset(&next->sides[SIDE_NEW], 0, sizeof next->sides[SIDE_NEW]);
    next->joined_to = base;
    base->name = next->name;
    base->title = next->title;
    base->module = next->module;
    base->kind = base->kind == KIND_SAMPLED ? next->kind : base->kind;
    base->sample_ns = fmax(base->sample_ns, next->sample_ns);
    base->estimated |= next->estimated;
    base->has_namesake |= next->has_namesake;
}

/* The base's leftovers come first. Unless both sides have as many, any pairing would be a guess. */
static void join_group(struct evidence *evidence, const struct candidate *group, size_t size) {
    struct series **all = evidence->functions.items;
    size_t in_base = 0;
    while (in_base < size && all[group[in_base].index]->sides[SIDE_BASE].count)
        in_base++;
    for (size_t i = 0; 2 * in_base == size && i < in_base; i++)
        join(all[group[i].index], all[group[in_base + i].index]);
}

static void join_alike(struct evidence *evidence, unsigned fields) {
    ARRAY(struct candidate) leftovers = {0};
    for (size_t i = 0; i < evidence->functions.count; i++) {
        const struct series *series = evidence->functions.items[i];
        bool in_base = series->sides[SIDE_BASE].count, in_new = series->sides[SIDE_NEW].count;
        if (in_base != in_new && *series->base_name)
            ARRAY_PUSH(leftovers, (struct candidate){series->base_name, series->module,
                                                     series->caller, series->kind, in_new, i});
    }
    struct candidate *sorted = leftovers.items;
    mem_sort(sorted, leftovers.count, sizeof *sorted, compare_candidates, &fields);
    for (size_t start = 0, end = 0; start < leftovers.count; start = end) {
        while (end < leftovers.count && !compare_by(&sorted[start], &sorted[end], fields))
            end++;
        join_group(evidence, sorted + start, end - start);
    }
    mem_free(sorted);
}

void match_leftovers(struct evidence *evidence) {
    join_alike(evidence, BY_MODULE | BY_CALLER);
    join_alike(evidence, BY_CALLER);
    join_alike(evidence, BY_MODULE);
    join_alike(evidence, 0);
    for (size_t i = 0, count = evidence->values.count; i < count; i++) {
        struct series *next = evidence->values.items[i];
        if (next->owner->joined_to)
            join(match_value(evidence, SIDE_NEW, next->owner->joined_to, next->key, next->value),
                 next);
    }
}
