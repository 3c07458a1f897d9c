#include "collector/analysis/values.h"

#include "collector/analysis/callers.h"
#include "collector/profile/values.h"
#include "lib/base/map.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

static struct value_groups unsorted_groups(const struct profile *profile) {
    struct value_groups groups = {0};
    struct map places = {0};
    for (uint32_t i = 0; i < profile->values.count; i++) {
        const struct value *value = &profile->values.items[i];
        uint64_t key = map_mix((uintptr_t)value->key, value->function);
        size_t place = map_get(&places, key);
        if (!place || !groups.list.items) {
            ARRAY_PUSH(groups.list,
                       (struct value_group){.function = value->function, .key = value->key});
            map_put(&places, key, place = groups.list.count);
        }
        struct value_group *group = &groups.list.items[place - 1];
        ARRAY_PUSH(group->rows.list, (struct row){i, value->function, 0});
    }
    map_free(&places);
    return groups;
}

/* Brief waits are not known for single calls, nor is the wait that an open call is in. */
static bool hold_the_waits(const struct subtotal *values, const struct function *owner) {
    double waited_ns = owner->total_ns - function_figure(owner, FIGURE_CPU);
    return waited_ns - (values->total_ns - values->parts.cpu_ns) <=
           MAX(waited_ns / 10, owner->total_ns / 100);
}

/* A result is not known while its call is open, so a recursion can count a stretch twice. */
static void complete_value(struct value *value, const struct function *owner, bool has_waits) {
    struct function *row = &value->figures;
    row->kind = owner->kind;
    row->self_ns = row->total_ns = MIN(row->total_ns, MAX(owner->total_ns, row->durations.max_ns));
    row->has_cpu_time = has_waits;
    if (!has_waits)
        row->parts = (struct self_parts){0};
    row->cpu_ns = row->parts.cpu_ns = MIN(row->parts.cpu_ns, row->total_ns);
    value->has_callees = owner->self_ns < 0.999 * owner->total_ns;
}

static void complete_group(struct profile *profile, const struct value_group *group) {
    const struct function *owner = &profile->functions.items[group->function];
    struct subtotal sum = {0};
    ARRAY_EACH (row, group->rows.list) {
        const struct function *one = &profile->values.items[row->id].figures;
        subtotal_add(&sum, &(struct subtotal){0, one->calls, one->total_ns, 0, one->parts});
    }
    ARRAY_EACH (row, group->rows.list)
        complete_value(&profile->values.items[row->id], owner, hold_the_waits(&sum, owner));
    if (sum.calls >= owner->calls)
        return;
    struct value *rest = profile_value(profile, group->function, group->key,
                                       strcmp(group->key, LABEL_KEY) ? UNKNOWN_VALUE : "(none)");
    rest->figures.calls += owner->calls - sum.calls;
    rest->figures.total_ns += MAX(owner->total_ns - sum.total_ns, 0);
    complete_value(rest, owner, false);
}

void values_complete(struct profile *profile) {
    struct value_groups groups = unsorted_groups(profile);
    ARRAY_EACH (group, groups.list)
        complete_group(profile, group);
    value_groups_free(&groups);
}

double value_figure(const struct value *value, enum figure figure) {
    bool is_of_self = figure == FIGURE_SELF || figure == FIGURE_SELF_CPU ||
                      figure == FIGURE_BLOCKED || figure == FIGURE_PREEMPTED;
    return is_of_self && value->has_callees ? NAN : function_own_figure(&value->figures, figure);
}

double value_share(const struct profile *profile, const struct value *value) {
    double whole_ns = profile->functions.items[value->function].total_ns;
    return whole_ns > 0 ? MIN(value->figures.total_ns / whole_ns, 1) : NAN;
}

static int longer_calls_first(const void *first, const void *second, void *unused) {
    (void)unused;
    const struct call *one = first, *other = second;
    return COMPARE(other->total_ns, one->total_ns) ?: COMPARE(other->calls, one->calls);
}

size_t value_callers_by_line(struct value *value, const struct site *sites) {
    value->callers.count = calls_add_up_lines(value->callers.items, value->callers.count, sites);
    mem_sort(value->callers.items, value->callers.count, sizeof(struct call), longer_calls_first,
             NULL);
    return value->callers.count;
}

const char *caller_name(struct profile *profile, const struct call *calls) {
    if (calls->site != NONE && *profile->sites.items[calls->site].function)
        return profile->sites.items[calls->site].function;
    return calls->caller == NONE ? NULL : profile_function_name(profile, calls->caller);
}

static int compare_values(const void *first, const void *second, void *context) {
    const struct row *one = first, *other = second;
    const struct value *values = context;
    int order = larger_first(one->key, other->key);
    if (!order && isnan(one->key))
        order = larger_first(values[one->id].figures.total_ns, values[other->id].figures.total_ns);
    return order ? order : strverscmp(values[one->id].text, values[other->id].text);
}

static int compare_groups(const void *first, const void *second, void *context) {
    const struct value_group *one = first, *other = second;
    const struct function *functions = context;
    int order =
        larger_first(functions[one->function].total_ns, functions[other->function].total_ns);
    return order ? order : strcmp(one->key, other->key);
}

/* It loses the values without calls or time. */
static void sort_group(struct value_group *group, struct value *values, enum figure sort) {
    size_t kept = 0;
    ARRAY_EACH (row, group->rows.list) {
        row->key = sort == BY_NAME ? 0 : value_figure(&values[row->id], sort);
        if (values[row->id].figures.calls || values[row->id].figures.total_ns > 0)
            group->rows.list.items[kept++] = *row;
    }
    group->rows.list.count = kept;
    mem_sort(group->rows.list.items, kept, sizeof(struct row), compare_values, values);
}

struct value_groups value_groups_of(const struct profile *profile,
                                    const struct selection *selection) {
    struct value_groups all = unsorted_groups(profile), chosen = {0};
    ARRAY_EACH (group, all.list) {
        sort_group(group, profile->values.items, selection->sort);
        if (group->rows.list.count && is_chosen(selection, group->function))
            ARRAY_PUSH(chosen.list, *group);
        else
            mem_free(group->rows.list.items);
    }
    mem_free(all.list.items);
    mem_sort(chosen.list.items, chosen.list.count, sizeof *chosen.list.items, compare_groups,
             profile->functions.items);
    return chosen;
}

void value_groups_free(struct value_groups *groups) {
    ARRAY_EACH (group, groups->list)
        mem_free(group->rows.list.items);
    mem_free(groups->list.items);
}
