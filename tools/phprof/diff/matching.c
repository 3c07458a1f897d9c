/* Decides which functions of different builds are the same. Offsets and build ids do not survive a
 * rebuild, so a function is its name and its module's name. Namesakes in one module, such as static
 * functions of different files, are told apart by their callers, and then by their order. */
#include "lib/text/demangle.h"
#include "tools/phprof/diff/evidence.h"

#include <string.h>

struct candidate {
    const char *stem, *module, *caller;
    enum kind kind;
    uint64_t position;
    size_t index;
};

/* Drops what compilers append to their copies of a function: f.isra.0, f() [clone .constprop.1].
 * A split-off part is not a copy, and stays apart from the function that calls it. */
static void add_stem(struct buffer *out, const struct function *function, const char *name) {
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

static const char **find_stems(struct profile *run) {
    const char **stems = mem_zeroed(run->functions.count, sizeof *stems);
    struct buffer stem = {0};
    for (uint32_t i = 0; i < run->functions.count; i++) {
        const char *name = profile_function_name(run, i);
        buffer_clear(&stem);
        add_stem(&stem, &run->functions.items[i], name);
        stems[i] =
            strcmp(buffer_text(&stem), name) ? profile_string(run, buffer_text(&stem)) : name;
    }
    buffer_free(&stem);
    return stems;
}

static void find_callers(struct candidate *candidates, const struct profile *run) {
    uint64_t *most_calls = mem_zeroed(run->functions.count, sizeof *most_calls);
    ARRAY_EACH (node, run->nodes) {
        if (node->parent == NONE)
            continue;
        struct candidate *callee = &candidates[node->function];
        const char *caller = candidates[run->nodes.items[node->parent].function].stem;
        uint64_t *most = &most_calls[node->function];
        if (node->calls > *most || (node->calls == *most && strcmp(caller, callee->caller) < 0)) {
            *most = node->calls;
            callee->caller = caller;
        }
    }
    mem_free(most_calls);
}

static struct candidate *list_candidates(struct profile *run) {
    const char **stems = find_stems(run);
    struct candidate *candidates = mem_zeroed(run->functions.count, sizeof *candidates);
    for (size_t i = 0; i < run->functions.count; i++) {
        const struct function *function = &run->functions.items[i];
        candidates[i] = (struct candidate){.stem = stems[i],
                                           .module = profile_module_name(run, function->module),
                                           .caller = "",
                                           .kind = function->kind,
                                           .position = function->offset,
                                           .index = i};
    }
    mem_free(stems);
    find_callers(candidates, run);
    return candidates;
}

/* How much must agree, besides the name, for two candidates to be alike. */
enum { BY_MODULE = 1, BY_CALLER = 2 };

static int compare_by(const struct candidate *a, const struct candidate *b, unsigned fields) {
    int order = kind_family(a->kind) - kind_family(b->kind);
    if (!order)
        order = strcmp(a->stem, b->stem);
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

static const char *append_string(char **end, const char *text) {
    char *start = *end;
    *end = stpcpy(start, text) + 1;
    return start;
}

static struct series *add_series(struct evidence *evidence, const struct buffer *key,
                                 const struct candidate *candidate, const char *name) {
    const char *strings[] = {name, candidate->module, candidate->stem, candidate->caller};
    size_t size = sizeof(struct series) + key->size;
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        size += strlen(strings[i]) + 1;
    struct series *series = mem_zeroed(1, size);
    char *end = mempcpy(series->text, key->bytes, key->size);
    series->name = append_string(&end, name);
    series->module = append_string(&end, candidate->module);
    series->stem = append_string(&end, candidate->stem);
    series->caller = append_string(&end, candidate->caller);
    series->kind = candidate->kind;
    HASH_ADD_KEYPTR(hh, evidence->by_key, series->text, key->size, series);
    ARRAY_PUSH(evidence->functions, series);
    return series;
}

static void spell_key(struct buffer *key, const struct profile *run,
                      const struct candidate *candidate, bool has_namesake, size_t ordinal) {
    buffer_clear(key);
    buffer_printf(key, "%d%s%c%s%c", kind_family(candidate->kind), candidate->stem, 0,
                  candidate->module, 0);
    uint32_t module = run->functions.items[candidate->index].module;
    if (!*candidate->stem && module != NONE) /* an offset means nothing in another build */
        buffer_printf(key, "%s+%zx", run->modules.items[module].build_id,
                      (size_t)candidate->position);
    else if (has_namesake)
        buffer_printf(key, "%s%c%zu", candidate->caller, 0, ordinal);
}

struct series **match_functions(struct evidence *evidence, struct profile *run) {
    size_t count = run->functions.count, ordinal = 0;
    unsigned fields = BY_MODULE | BY_CALLER;
    struct candidate *candidates = list_candidates(run);
    mem_sort(candidates, count, sizeof *candidates, compare_candidates, &fields);
    struct series **matches = mem_zeroed(count, sizeof(struct series *));
    struct buffer key = {0};
    for (size_t i = 0; i < count; i++) {
        const struct candidate *candidate = &candidates[i];
        bool has_namesake = (i > 0 && !compare_by(candidate - 1, candidate, BY_MODULE)) ||
                            (i + 1 < count && !compare_by(candidate, candidate + 1, BY_MODULE));
        ordinal = i > 0 && !compare_by(candidate - 1, candidate, fields) ? ordinal + 1 : 0;
        spell_key(&key, run, candidate, has_namesake, ordinal);
        struct series *series;
        HASH_FIND(hh, evidence->by_key, key.bytes, key.size, series);
        if (!series)
            series =
                add_series(evidence, &key, candidate, profile_function_name(run, candidate->index));
        series->has_namesake = has_namesake && *candidate->stem;
        matches[candidate->index] = series;
    }
    buffer_free(&key);
    mem_free(candidates);
    return matches;
}

static void join(struct series *base, struct series *next) {
    base->sides[SIDE_NEW] = next->sides[SIDE_NEW];
    memset(&next->sides[SIDE_NEW], 0, sizeof next->sides[SIDE_NEW]);
    base->name = next->name;
    base->module = next->module;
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
        if (in_base != in_new && *series->stem)
            ARRAY_PUSH(leftovers, (struct candidate){series->stem, series->module, series->caller,
                                                     series->kind, in_new, i});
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
}
