#include "collector/profile/profile.h"

#include "collector/profile/openmp.h"
#include "collector/profile/values.h"
#include "lib/base/files.h"
#include "lib/base/hash.h"
#include "lib/base/map.h"
#include "lib/base/varint.h"
#include "lib/text/demangle.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

/* Ties go to the earlier call, so that the order of merging does not matter. */
static bool is_slower(const struct slow_call *call, const struct slow_call *than) {
    if (call->duration_ns != than->duration_ns)
        return call->duration_ns > than->duration_ns;
    return call->start_ns < than->start_ns;
}

void slow_call_free(struct slow_call *call) {
    mem_free(call->stack.items);
    mem_free(call->inside.items);
}

void function_add_slow_call(struct function *function, struct slow_call *call) {
    ARRAY_PUSH(function->slowest, *call);
    struct slow_call *kept = function->slowest.items;
    size_t at = function->slowest.count - 1;
    for (; at && is_slower(call, &kept[at - 1]); at--)
        kept[at] = kept[at - 1];
    kept[at] = *call;
    while (function->slowest.count > function_slowest_kept(function))
        slow_call_free(&kept[--function->slowest.count]);
}

uint64_t whole_ns(double ns) {
    return ns >= 0x1p63 ? INT64_MAX : ns > 0 ? (uint64_t)(ns + 0.5) : 0;
}

void thread_add_subtotal(struct thread *thread, const struct subtotal *subtotal) {
    varint_add(&thread->subtotals, subtotal->function);
    varint_add(&thread->subtotals, subtotal->calls);
    varint_add(&thread->subtotals, whole_ns(subtotal->total_ns));
    varint_add(&thread->subtotals, whole_ns(subtotal->self_ns));
    varint_add(&thread->subtotals, whole_ns(subtotal->parts.cpu_ns));
    varint_add(&thread->subtotals, whole_ns(subtotal->parts.blocked_ns));
    varint_add(&thread->subtotals, whole_ns(subtotal->parts.preempted_ns));
}

bool thread_next_subtotal(const struct thread *thread, size_t *cursor, struct subtotal *subtotal) {
    uint64_t fields[7];
    size_t at = *cursor;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!varint_read(thread->subtotals.bytes, thread->subtotals.size, &at, &fields[i]))
            return false;
    *subtotal = (struct subtotal){(uint32_t)fields[0],
                                  fields[1],
                                  (double)fields[2],
                                  (double)fields[3],
                                  {(double)fields[4], (double)fields[5], (double)fields[6]}};
    *cursor = at;
    return true;
}

void thread_free(struct thread *thread) {
    buffer_free(&thread->subtotals);
    mem_free(thread->open_calls.items);
    mem_free(thread->team_work.items);
    mem_free(thread->paths.items);
}

void profile_free(struct profile *profile) {
    ARRAY_EACH (thread, profile->threads)
        thread_free(thread);
    ARRAY_EACH (counter, profile->counters)
        mem_free(counter->steps.items);
    ARRAY_EACH (value, profile->values)
        value_free(value);
    ARRAY_EACH (piece, profile->pieces)
        buffer_free(piece);
    ARRAY_EACH (function, profile->functions) {
        ARRAY_EACH (call, function->slowest)
            slow_call_free(call);
        mem_free(function->slowest.items);
        durations_free(&function->durations);
    }
    void *arrays[] = {profile->processes.items, profile->threads.items,   profile->modules.items,
                      profile->sites.items,     profile->functions.items, profile->nodes.items,
                      profile->calls.items,     profile->events.items,    profile->notes.items,
                      profile->patterns.items,  profile->absorbed.items,  profile->counters.items,
                      profile->pieces.items,    profile->values.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        mem_free(arrays[i]);
    intervals_free(&profile->intervals);
    profile_index_free(profile->index);
    *profile = (struct profile){0};
}

const char *profile_function_name(struct profile *profile, uint32_t index) {
    struct function *function = &profile->functions.items[index];
    if (function->name)
        return function->name;
    struct buffer name = {0};
    if (function->outlined)
        openmp_spell_name(&name, profile, function, NULL, 0);
    else if (!kind_is_mark(function->kind) && *function->symbol)
        demangle(&name, function->symbol, NAME_FULL);
    else if (!kind_is_mark(function->kind))
        profile_spell_address(&name, profile, function->module, function->offset);
    function->name = name.size ? profile_string(profile, name.bytes) : function->symbol;
    buffer_free(&name);
    return function->name;
}

void profile_spell_address(struct buffer *out, const struct profile *profile, uint32_t module,
                           uint64_t offset) {
    buffer_printf(out, "%s%s0x%" PRIx64, profile_module_name(profile, module),
                  module == NONE ? "" : "+", offset);
}

const char *profile_module_name(const struct profile *profile, uint32_t module) {
    return module == NONE ? "" : path_name(profile->modules.items[module].path);
}

uint64_t profile_process_count(const struct profile *profile) {
    uint64_t count = 0;
    ARRAY_EACH (process, profile->processes)
        count += process_count(process);
    return count;
}

size_t profile_count_ending(const struct profile *profile, enum ending ending) {
    size_t count = 0;
    ARRAY_EACH (process, profile->processes)
        count += process->ending == ending ? process_count(process) : 0;
    return count;
}

struct process profile_recorded_usage(const struct profile *profile) {
    struct process sum = {0};
    ARRAY_EACH (process, profile->processes)
        if (!process_is_samplers(process))
            process_add_usage(&sum, process);
    return sum;
}

bool profile_complete(const struct profile *profile) {
    ARRAY_EACH (process, profile->processes)
        if (process->ending == ENDING_RUNNING || process->ending == ENDING_KILLED ||
            process_has_losses(process))
            return false;
    return true;
}

const struct process *profile_failure(const struct profile *profile) {
    ARRAY_EACH (process, profile->processes)
        if (process->is_first &&
            (process->ending == ENDING_KILLED || process->signal || process->exit_status > 0))
            return process;
    return NULL;
}

uint64_t process_identity(const struct process *process) {
    return hash_text(process->host, map_mix((uint64_t)process->started_unix_ns, process->pid)) | 1;
}

const struct process *profile_first_process(const struct profile *profile) {
    const struct process *first = NULL;
    ARRAY_EACH (process, profile->processes)
        if (!first || process->started_unix_ns < first->started_unix_ns)
            first = process;
    return first;
}

double process_start_ns(const struct process *process, const struct process *first) {
    return (double)((uint64_t)process->started_unix_ns - (uint64_t)first->started_unix_ns);
}

double profile_wall_ns(const struct profile *profile) {
    if (profile->stretch.to_ns)
        return (double)(profile->stretch.to_ns - profile->stretch.from_ns);
    const struct process *first = profile_first_process(profile);
    double wall_ns = 0;
    ARRAY_EACH (process, profile->processes) {
        double end_ns = process_start_ns(process, first) + process->wall_ns;
        if (end_ns > wall_ns)
            wall_ns = end_ns;
    }
    return wall_ns;
}

uint64_t profile_thread_count(const struct profile *profile) {
    uint64_t count = 0;
    ARRAY_EACH (thread, profile->threads)
        count += thread->threads;
    return count;
}

double profile_cycles_per_ns(const struct profile *profile) {
    double sum = 0, known = 0;
    ARRAY_EACH (process, profile->processes) {
        sum += process->ticks_per_ns;
        known += process->ticks_per_ns > 0;
    }
    return known > 0 ? sum / known : 0;
}

double profile_timed_ns(const struct profile *profile) {
    double sum = 0;
    ARRAY_EACH (function, profile->functions)
        sum += function->self_ns;
    return sum;
}

struct self_parts profile_parts(const struct profile *profile) {
    struct self_parts sum = {0};
    ARRAY_EACH (function, profile->functions)
        parts_add(&sum, function->parts);
    return sum;
}

/* A killed process could not say what it used in all, so its functions may have more. */
double profile_cpu_ns(const struct profile *profile) {
    double sum = 0;
    ARRAY_EACH (process, profile->processes)
        sum += process->cpu_ns;
    return sum > 0 ? MAX(sum - profile->probe_cpu_ns, profile_parts(profile).cpu_ns) : NAN;
}

double profile_outside_cpu_ns(const struct profile *profile) {
    return profile_cpu_ns(profile) - profile_parts(profile).cpu_ns;
}

double function_error_ns(const struct function *function) {
    if (!function->estimated)
        return NAN;
    return function->total_variance > 0 ? 1.96 * __builtin_sqrt(function->total_variance) : 0;
}

bool profile_is_estimated(const struct profile *profile) {
    ARRAY_EACH (function, profile->functions)
        if (function->estimated)
            return true;
    return false;
}

double ratio(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

double parts_sum(struct self_parts parts) {
    return parts.cpu_ns + parts.blocked_ns + parts.preempted_ns;
}

double process_recorded_ns(const struct process *process) {
    return process->wall_ns - (process_is_samplers(process) ? 0 : process->unrecorded_ns);
}
