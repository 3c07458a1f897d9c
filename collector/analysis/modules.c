#include "collector/analysis/modules.h"

#include "collector/analysis/outside.h"

#include <math.h>
#include <string.h>

/* These follow the profile's modules. */
enum { NO_MODULE, MARKS, OUTSIDE, OTHER_GROUPS };

static size_t group_of(const struct profile *profile, const struct function *function) {
    if (function->module != NONE)
        return function->module;
    if (function_is_outside(function))
        return profile->modules.count + OUTSIDE;
    return profile->modules.count + (kind_is_mark(function->kind) ? MARKS : NO_MODULE);
}

static struct module_sums no_sums(const struct profile *profile, uint32_t index) {
    const struct function *function = &profile->functions.items[index];
    struct module_sums sums = {NULL, NULL, 0, index, NAN, NAN, NAN, NAN, NAN, NAN};
    if (function_is_outside(function)) {
        sums.name = function->name;
        sums.busiest = NONE;
    } else if (function->module == NONE) {
        sums.name = kind_is_mark(function->kind) ? "(regions)" : "(no module)";
    } else {
        sums.name = profile_module_name(profile, function->module);
        sums.path = profile->modules.items[function->module].path;
    }
    return sums;
}

static void add_function(struct module_sums *sums, const struct profile *profile, uint32_t index,
                         enum figure self) {
    const struct function *functions = profile->functions.items, *function = &functions[index];
    sums->functions++;
    add_if_known(&sums->calls, function_figure(function, FIGURE_CALLS));
    add_if_known(&sums->self_ns, function_figure(function, FIGURE_SELF));
    add_if_known(&sums->self_cpu_ns, function_figure(function, FIGURE_SELF_CPU));
    add_if_known(&sums->blocked_ns, function_figure(function, FIGURE_BLOCKED));
    add_if_known(&sums->preempted_ns, function_figure(function, FIGURE_PREEMPTED));
    add_if_known(&sums->kernel_ns, profile->has_samples ? function->kernel_ns : NAN);
    if (sums->busiest != NONE && larger_first(function_figure(function, self),
                                              function_figure(&functions[sums->busiest], self)) < 0)
        sums->busiest = index;
}

static double key_of(const struct module_sums *sums, enum figure sort) {
    return sort == FIGURE_CALLS                          ? sums->calls
           : sort == FIGURE_BLOCKED                      ? sums->blocked_ns
           : sort == FIGURE_PREEMPTED                    ? sums->preempted_ns
           : sort == FIGURE_SELF || sort == FIGURE_TOTAL ? sums->self_ns
                                                         : sums->self_cpu_ns;
}

static int compare_modules(const void *first, const void *second, void *context) {
    const struct module_sums *one = first, *other = second;
    enum figure sort = *(const enum figure *)context;
    int order = sort == BY_NAME ? 0 : larger_first(key_of(one, sort), key_of(other, sort));
    return order ? order : strcmp(one->name, other->name);
}

struct modules modules_of(const struct profile *profile, const struct measure *measure,
                          const struct selection *selection) {
    struct modules modules = {0};
    uint32_t *places = mem_zeroed(profile->modules.count + OTHER_GROUPS, sizeof *places);
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        if (!kind_is_in_tree(function->kind) || !is_chosen(selection, i))
            continue;
        uint32_t *place = &places[group_of(profile, function)];
        if (!*place) {
            ARRAY_PUSH(modules.list, no_sums(profile, i));
            *place = (uint32_t)modules.list.count;
        }
        add_function(&modules.list.items[*place - 1], profile, i, measure->self);
    }
    mem_free(places);
    enum figure sort = measure_sort(measure, selection->sort);
    mem_sort(modules.list.items, modules.list.count, sizeof *modules.list.items, compare_modules,
             &sort);
    return modules;
}
