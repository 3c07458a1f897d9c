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

void combine_spin(struct combination *combination) {
    const struct profile *profile = combination->profile;
    bool *runtimes = profile->clock == CLOCK_CPU ? NULL : find_runtimes(profile);
    if (!runtimes)
        return;
    uint32_t *last_modules = mem_zeroed(profile->nodes.count, sizeof *last_modules);
    for (uint32_t i = 0; i < profile->nodes.count; i++) {
        struct node *node = &profile->nodes.items[i];
        if (!is_sampled(profile, node->function))
            continue;
        const struct function *function =
            &profile->functions.items[combination->rows[node->function]];
        uint32_t last = renumbered(last_modules, node->parent);
        combination->sampled[i].spins =
            node->function != combination->probe &&
            spins(profile, function, runtimes, last,
                  node->parent != NONE && combination->sampled[node->parent].spins);
        last_modules[i] = is_system(profile, function->module) ? last : function->module;
        if (combination->sampled[i].spins)
            node->self_ns = node->parts.cpu_ns = 0;
    }
    mem_free(last_modules);
    mem_free(runtimes);
}
