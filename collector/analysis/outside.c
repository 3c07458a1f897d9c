#include "collector/analysis/outside.h"

#include "collector/analysis/measure.h"

static const char symbol[] = "(outside timed calls)";
static const struct {
    double share, ns;
} least[] = {[OUTSIDE_IN_TEXT] = {0.0005, 0}, [OUTSIDE_IN_GRAPHS] = {0.01, 1e7}};

static bool has_call_tree(const struct profile *profile) {
    ARRAY_EACH (function, profile->functions)
        if (kind_is_in_tree(function->kind))
            return true;
    return false;
}

void outside_add(struct profile *profile, enum outside_use use) {
    struct measure measure = measure_of(profile);
    struct self_parts parts = {.cpu_ns = profile_outside_cpu_ns(profile)};
    double share = measure_cpu_share(&measure, parts.cpu_ns);
    if (!(share >= least[use].share && parts.cpu_ns >= least[use].ns) || !has_call_tree(profile))
        return;
    ARRAY_PUSH(profile->nodes,
               (struct node){NONE, (uint32_t)profile->functions.count, .parts = parts});
    ARRAY_PUSH(profile->functions,
               (struct function){.symbol = symbol,
                                 .name = profile->has_samples ? "(outside all functions)" : symbol,
                                 .module = NONE,
                                 .kind = KIND_SAMPLED,
                                 .phase = "",
                                 .parts = parts,
                                 .cpu_ns = parts.cpu_ns,
                                 .cpu_from_samples = true});
}

void outside_remove(struct profile *profile) {
    size_t count = profile->functions.count;
    if (count && function_is_outside(&profile->functions.items[count - 1])) {
        profile->functions.count--;
        profile->nodes.count--;
    }
}

bool function_is_outside(const struct function *function) {
    return function->symbol == symbol;
}
