#include "collector/report/remarks.h"

#include "collector/analysis/selection.h"
#include "collector/profile/twins.h"
#include "collector/report/advice.h"
#include "lib/base/files.h"
#include "lib/base/glibc.h"
#include "lib/base/strings.h"
#include "lib/text/style.h"

#include <sys/param.h>

enum { TWINS_NAMED = 3, FEW_SAMPLES = 100 };

__attribute__((format(printf, 3, 4))) static void add(struct remarks *remarks, enum topic topic,
                                                      const char *format, ...) {
    struct remark remark = {.topic = topic};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&remark.text, format, arguments);
    va_end(arguments);
    ARRAY_PUSH(remarks->list, remark);
}

/* Sets the subject of the remarks from `first` on. */
static void set_subject(struct remarks *remarks, size_t first, enum subject subject) {
    for (size_t i = first; i < remarks->list.count; i++)
        remarks->list.items[i].subject = subject;
}

static bool is_shown(const struct remarks *remarks, size_t function) {
    return !remarks->shown || remarks->shown[function];
}

void describe_failure(struct buffer *out, const struct process *process) {
    const char *signal = sigabbrev_np(process->signal);
    buffer_add_text(out, path_name(process->program));
    if (process->signal && signal)
        buffer_printf(out, " was killed by SIG%s", signal);
    else if (process->signal)
        buffer_printf(out, " was killed by signal %d", process->signal);
    else if (process->exit_status > 0)
        buffer_printf(out, " exited with status %d", process->exit_status);
    else
        buffer_add_text(out, " was killed or crashed");
}

static void add_failure(struct remarks *remarks, const struct profile *profile) {
    const struct process *failed = profile_failure(profile);
    if (!failed)
        return;
    struct buffer how = {0};
    describe_failure(&how, failed);
    add(remarks, TOPIC_INCOMPLETE, "%s, so it may not have done all its work.", how.bytes);
    buffer_free(&how);
}

static void add_endings(struct remarks *remarks, const struct profile *profile) {
    size_t killed = profile_count_ending(profile, ENDING_KILLED);
    size_t running = profile_count_ending(profile, ENDING_RUNNING);
    if (killed)
        add(remarks, TOPIC_INCOMPLETE,
            "Incomplete: %s %s killed or crashed. Every call up to then is counted.",
            show_count((double)killed).text, plural(killed, "process was", "processes were"));
    if (running)
        add(remarks, TOPIC_INCOMPLETE, "So far: %s %s still running.",
            show_count((double)running).text, plural(running, "process is", "processes are"));
}

static void add_losses(struct remarks *remarks, const struct profile *profile) {
    size_t count = 0;
    ARRAY_EACH (process, profile->processes)
        count += process_has_losses(process);
    if (count)
        add(remarks, TOPIC_INCOMPLETE, "Incomplete: %s %s could not record everything.",
            show_count((double)count).text, plural(count, "process", "processes"));
}

static bool is_among(const char *symbol, const char *const *names) {
    while (*names && strcmp(symbol, *names) != 0)
        names++;
    return *names;
}

/* An exec that fails does return, and has a duration. */
static bool never_returns(const char *symbol) {
    static const char *const names[] = {"_exit",  "_Exit",   "execl",   "execle",
                                        "execlp", "execv",   "execve",  "execveat",
                                        "execvp", "execvpe", "fexecve", "__libc_start_main",
                                        NULL};
    return strstr(symbol, "longjmp") || is_among(symbol, names);
}

static bool was_named(const struct profile *profile, const char *symbol) {
    ARRAY_EACH (use, profile->patterns)
        if (!strncmp(use->pattern, symbol, strlen(symbol)) &&
            strchr("@", use->pattern[strlen(symbol)]))
            return true;
    return false;
}

/* For each function, its calls from the dynamic loader. The caller frees them. */
static uint64_t *calls_from_loader(const struct profile *profile) {
    uint64_t *calls = mem_zeroed(profile->functions.count, sizeof *calls);
    ARRAY_EACH (call, profile->calls) {
        uint32_t module = call->site == NONE ? NONE : profile->sites.items[call->site].module;
        if (call->total_ns == 0 && starts_with(profile_module_name(profile, module), "ld-"))
            calls[call->callee] += call->calls;
    }
    return calls;
}

/* Loading and unloading modules makes a few untimed calls in nearly every run. They are worth a
 * remark only if the user named the function. dlopen always is, since it can take long. */
static uint64_t notable_untimed_calls(const struct profile *profile,
                                      const struct function *function, uint64_t from_loader) {
    static const char *const routine[] = {"__cxa_finalize", "dladdr", "dladdr1",
                                          "dlsym",          "dlvsym", NULL};
    uint64_t untimed = function->untimed_calls;
    if (!untimed || never_returns(function->symbol))
        return 0;
    uint64_t usual = is_among(function->symbol, routine) ? untimed : MIN(from_loader, untimed);
    return usual && !was_named(profile, function->symbol) ? untimed - usual : untimed;
}

static void add_untimed_calls(struct remarks *remarks, struct profile *profile) {
    uint64_t calls = 0, most = 0, *from_loader = calls_from_loader(profile);
    uint32_t example = NONE, functions = 0;
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        if (!is_shown(remarks, i))
            continue;
        uint64_t untimed =
            notable_untimed_calls(profile, &profile->functions.items[i], from_loader[i]);
        calls += untimed;
        functions += untimed > 0;
        if (untimed > most)
            example = i;
        most = MAX(most, untimed);
    }
    mem_free(from_loader);
    if (functions)
        add(remarks, TOPIC_NOTE,
            "Note: %s %s no duration (%s%s). Totals may lack that time; --format csv has each "
            "function's timed calls.",
            show_count((double)calls).text, plural(calls, "call has", "calls have"),
            functions > 1 ? "most often " : "", profile_function_name(profile, example));
}

static void add_twins_of(struct remarks *remarks, struct profile *profile, uint32_t index) {
    const struct function *function = &profile->functions.items[index];
    struct buffer names = {0};
    twins_spell(&names, function, TWINS_NAMED);
    if (twins_count(function) > TWINS_NAMED)
        buffer_printf(&names, " and %zu more", twins_count(function) - TWINS_NAMED);
    add(remarks, TOPIC_NOTE,
        "Note: %s also counts any calls of %s: they share one copy of their code.",
        profile_function_name(profile, index), buffer_text(&names));
    buffer_free(&names);
}

static void add_twins(struct remarks *remarks, struct profile *profile) {
    ARRAY(struct row) rows = {0};
    for (uint32_t i = 0; i < profile->functions.count; i++)
        if (profile->functions.items[i].twins && is_shown(remarks, i))
            ARRAY_PUSH(rows, (struct row){i, i, profile->functions.items[i].self_ns});
    sort_rows(rows.items, rows.count, profile, FIGURE_SELF);
    for (size_t i = 0; i < MIN(rows.count, TWINS_NAMED); i++)
        add_twins_of(remarks, profile, rows.items[i].function);
    if (rows.count > TWINS_NAMED)
        add(remarks, TOPIC_NOTE, "Note: likewise %s more; --format csv names each row's twins.",
            show_count((double)(rows.count - TWINS_NAMED)).text);
    mem_free(rows.items);
}

/* How many samples stand behind the figures that were not measured. */
static double samples_used(const struct profile *profile) {
    double sampled_ns = 0;
    ARRAY_EACH (function, profile->functions)
        sampled_ns += function_is_timed(function) ? 0 : function->parts.cpu_ns;
    return sampled_ns / profile->sample_ns;
}

static void add_estimates(struct remarks *remarks, const struct profile *profile) {
    double all_samples = profile->has_samples ? profile_cpu_ns(profile) / profile->sample_ns : 0;
    double sampled = profile->has_samples ? samples_used(profile) : 0;
    size_t first = remarks->list.count;
    if (all_samples < FEW_SAMPLES && sampled > all_samples / 10)
        add(remarks, TOPIC_ESTIMATES, "Shares are rough: so short a run gives only about %s %s.",
            show_count((double)whole_ns(all_samples)).text,
            plural(whole_ns(all_samples), "sample", "samples"));
    set_subject(remarks, first, ABOUT_SHARES);
    first = remarks->list.count;
    if (profile_is_estimated(profile) || sampled > 0)
        add(remarks, TOPIC_ESTIMATES, "%s",
            profile->has_samples
                ? "Times marked ~ are estimated from samples. Counts are exact."
                : "Times marked ~ are estimated from a sample of the calls. The error is that of the "
                  "total, at 95% confidence. Counts are exact.");
    set_subject(remarks, first, ABOUT_MARKED_TIMES);
}

static void add_hot_functions(struct remarks *remarks, const struct profile *profile) {
    size_t count = 0;
    ARRAY_EACH (function, profile->functions)
        count += function->counted_calls && is_shown(remarks, function - profile->functions.items);
    if (count)
        add(remarks, TOPIC_ESTIMATES,
            "%s %s too hot to time, so %s. Name one with -p or -s to time every call.",
            show_count((double)count).text, plural(count, "function was", "functions were"),
            profile->has_samples ? "some figures are blank" : "the time is in the callers");
}

/* A library function that matters, but mostly through calls that were not counted. */
static bool is_mostly_uncounted(const struct profile *profile, const struct function *function,
                                double cpu_ns) {
    return profile->has_samples && function->kind == KIND_SYMBOL &&
           function->parts.cpu_ns > cpu_ns / 50 && function->counted_cpu_ns < function->cpu_ns / 2;
}

static void add_uncounted_callers(struct remarks *remarks, struct profile *profile) {
    const struct function *largest = NULL;
    double cpu_ns = profile_cpu_ns(profile);
    size_t count = 0;
    ARRAY_EACH (function, profile->functions) {
        if (!is_mostly_uncounted(profile, function, cpu_ns) ||
            !is_shown(remarks, function - profile->functions.items))
            continue;
        count++;
        if (!largest || function->parts.cpu_ns > largest->parts.cpu_ns)
            largest = function;
    }
    if (largest)
        add(remarks, TOPIC_ESTIMATES,
            "Most of the time in %s%s is in calls from libraries, which Calls and Mean leave out. -p 'NAME@MODULE' counts them too.",
            profile_function_name(profile, (uint32_t)(largest - profile->functions.items)),
            count > 1 ? " and others" : "");
}

static void add_kernel(struct remarks *remarks, const struct profile *profile) {
    ARRAY_EACH (function, profile->functions)
        if (function->kind == KIND_SAMPLED && !strcmp(function->symbol, SAMPLED_KERNEL) &&
            function->parts.cpu_ns > profile_cpu_ns(profile) / 10)
            add(remarks, TOPIC_ESTIMATES,
                SAMPLED_KERNEL
                " is the kernel's time that is in no function's share. To sample the kernel too, run as root or set kernel.perf_event_paranoid to 1.");
}

static void add_unnamed(struct remarks *remarks, const struct profile *profile) {
    double unnamed_ns = 0;
    ARRAY_EACH (function, profile->functions)
        if (!*function->symbol && !function->outlined &&
            is_shown(remarks, function - profile->functions.items))
            unnamed_ns += function->parts.cpu_ns;
    if (profile->has_samples && unnamed_ns > profile_cpu_ns(profile) / 3)
        add(remarks, TOPIC_ESTIMATES,
            "Names with +0x are functions without a symbol. To name them, install their module's "
            "debug symbols and run `phprof report`.");
}

struct remarks remarks_of(struct profile *profile) {
    return remarks_on(profile, NULL);
}

struct remarks remarks_on(struct profile *profile, const bool *shown) {
    struct remarks remarks = {.shown = shown};
    add_failure(&remarks, profile);
    add_endings(&remarks, profile);
    add_losses(&remarks, profile);
    add_untimed_calls(&remarks, profile);
    add_twins(&remarks, profile);
    ARRAY_EACH (note, profile->notes) {
        if (note->count > 1)
            add(&remarks, TOPIC_NOTE, "Note: %s (%s times)", note->text,
                show_count((double)note->count).text);
        else
            add(&remarks, TOPIC_NOTE, "Note: %s", note->text);
    }
    ARRAY_EACH (use, profile->patterns)
        if (!use->matched)
            add(&remarks, TOPIC_PATTERN, "Note: '%s' in %s matched nothing", use->pattern,
                use->setting);
    add_estimates(&remarks, profile);
    size_t first = remarks.list.count;
    add_kernel(&remarks, profile);
    add_unnamed(&remarks, profile);
    add_hot_functions(&remarks, profile);
    add_uncounted_callers(&remarks, profile);
    struct remark advice = {.topic = TOPIC_PROBE_COST};
    if (probe_advice(profile, &advice.text, &advice.command))
        ARRAY_PUSH(remarks.list, advice);
    set_subject(&remarks, first, ABOUT_FLAT_VIEW);
    return remarks;
}

void remarks_free(struct remarks *remarks) {
    ARRAY_EACH (remark, remarks->list) {
        buffer_free(&remark->text);
        buffer_free(&remark->command);
    }
    mem_free(remarks->list.items);
}
