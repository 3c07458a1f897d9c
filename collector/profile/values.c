#include "collector/profile/values.h"

#include "collector/profile/figures.h"

enum { MOST_VALUES = 1 << 16, KEPT_BY_EACH_MERIT = MOST_VALUES / 4 };

void value_add_caller(struct value *value, struct call calls) {
    ARRAY_EACH (known, value->callers) {
        if (known->caller == calls.caller && known->site == calls.site) {
            known->calls += calls.calls;
            known->total_ns += calls.total_ns;
            return;
        }
    }
    calls.callee = value->function;
    ARRAY_PUSH(value->callers, calls);
}

void value_free(struct value *value) {
    durations_free(&value->figures.durations);
    mem_free(value->callers.items);
}

void values_note_pooling(struct profile *profile, uint32_t function, const char *key) {
    struct buffer text = {0};
    buffer_printf(&text,
                  "%s has too many values of %s to keep: the rarest are added up as " OTHER_VALUES
                  ", which may also hold some calls of those that have a row",
                  profile_function_name(profile, function), key);
    profile_note(profile, text.bytes, 1);
    buffer_free(&text);
}

static int more_calls_first(const void *one, const void *other, void *unused) {
    (void)unused;
    return COMPARE(((const struct value *)other)->figures.calls,
                   ((const struct value *)one)->figures.calls);
}

static int longer_first(const void *one, const void *other, void *unused) {
    (void)unused;
    return COMPARE(((const struct value *)other)->figures.total_ns,
                   ((const struct value *)one)->figures.total_ns);
}

static void add_to_others(struct profile *profile, const struct value *value) {
    struct value *others = profile_value(profile, value->function, value->key, OTHER_VALUES);
    if (!others->figures.calls)
        values_note_pooling(profile, value->function, value->key);
    function_add_figures(&others->figures, &value->figures);
    ARRAY_EACH (calls, value->callers)
        value_add_caller(others, *calls);
}

void values_limit(struct profile *profile) {
    __auto_type old = profile->values;
    if (old.count <= MOST_VALUES)
        return;
    mem_sort(old.items, old.count, sizeof *old.items, longer_first, NULL);
    mem_sort(old.items + KEPT_BY_EACH_MERIT, old.count - KEPT_BY_EACH_MERIT, sizeof *old.items,
             more_calls_first, NULL);
    profile->values = (__typeof__(old)){0};
    profile_reindex(profile);
    ARRAY_EACH (value, old) {
        if (value - old.items < 2L * KEPT_BY_EACH_MERIT) {
            ARRAY_PUSH(profile->values, *value);
        } else {
            add_to_others(profile, value);
            value_free(value);
        }
    }
    mem_free(old.items);
}
