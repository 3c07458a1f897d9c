/* The library has made waiting of all the time at OpenMP's barriers, so samples of it must go. */
#include "collector/analysis/combine_steps.h"
#include "collector/profile/openmp.h"
#include "lib/base/strings.h"

/* Any code can call these, and only they come before a thread's first function. */
static bool is_system(const struct profile *profile, uint32_t module) {
    const char *name = profile_module_name(profile, module);
    return module == NONE || starts_with(name, "libc.so") || starts_with(name, "libpthread") ||
           strstr(name, "vdso");
}

/* For each module, whether a runtime's functions were timed in it, and none that is outlined. NULL
 * without OpenMP. */
static bool *find_runtimes(const struct profile *profile) {
    bool *runtimes = NULL;
    ARRAY_EACH (function, profile->functions) {
        if (function->kind == KIND_SAMPLED || function->module == NONE ||
            !openmp_waits_in(function->symbol))
            continue;
        runtimes = runtimes ? runtimes : mem_zeroed(profile->modules.count, sizeof *runtimes);
        runtimes[function->module] = true;
    }
    ARRAY_EACH (function, profile->functions)
        if (runtimes && function->outlined && function->module != NONE)
            runtimes[function->module] = false;
    return runtimes;
}

/* `last_module` is that of the last frame above that is not the system's, or NONE. */
static bool spins(const struct profile *profile, const struct function *function,
                  const bool *runtimes, uint32_t last_module, bool above_spins) {
    if (function->outlined || openmp_waits_in(function->symbol))
        return !function->outlined;
    if (is_system(profile, function->module) || function->module == last_module)
        return above_spins;
    return runtimes[function->module] && last_module == NONE;
}

/* `spinners` gains the runtimes' functions without a name that spin. They do so also where tail
 * calls have hidden the barrier. */
static void mark_spins(struct combination *combination, const bool *runtimes, bool *spinners) {
    const struct profile *profile = combination->profile;
    uint32_t *last_modules = mem_zeroed(profile->nodes.count, sizeof *last_modules);
    for (uint32_t i = 0; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        if (!is_sampled(profile, node->function))
            continue;
        uint32_t row = combination->rows[node->function];
        const struct function *function = &profile->functions.items[row];
        uint32_t last = renumbered(last_modules, node->parent);
        bool above_spins = node->parent != NONE && combination->sampled[node->parent].spins;
        combination->sampled[i].spins =
            spinners[row] || spins(profile, function, runtimes, last, above_spins);
        spinners[row] |= combination->sampled[i].spins && node->parts.cpu_ns > 0 &&
                         !*function->symbol && function->module != NONE &&
                         runtimes[function->module];
        last_modules[i] = is_system(profile, function->module) ? last : function->module;
    }
    mem_free(last_modules);
}

void combine_spin(struct combination *combination) {
    const struct profile *profile = combination->profile;
    bool *runtimes = profile->clock == CLOCK_CPU ? NULL : find_runtimes(profile);
    if (!runtimes)
        return;
    bool *spinners = mem_zeroed(profile->functions.count, sizeof *spinners);
    mark_spins(combination, runtimes, spinners);
    mark_spins(combination, runtimes, spinners); /* for the nodes before a spinner's first */
    for (size_t i = 0; i < profile->nodes.count; i++)
        if (combination->sampled[i].spins)
            profile->nodes.items[i].self_ns = profile->nodes.items[i].parts.cpu_ns = 0;
    mem_free(spinners);
    mem_free(runtimes);
}
