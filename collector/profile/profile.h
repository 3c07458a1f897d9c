/* A profile in memory: one process, or any number merged. Empty when zeroed.
 * Times are nanoseconds. Records refer to each other by index. The profile owns its strings, which
 * are users' bytes, never NULL, and not yet safe to show. */
#pragma once

#include "collector/profile/durations.h"
#include "collector/profile/grid.h"
#include "collector/profile/intervals.h"
#include "collector/profile/kinds.h"
#include "lib/base/buffer.h"

#include <stdbool.h>

#define NONE UINT32_MAX
enum { SLOWEST_KEPT = 5, MOST_SLOWEST = 10000 }; /* for each function: by default, and at most */
enum { CALLEES_KEPT = 30 };                      /* for each slow call */

struct module {
    const char *path;
    const char *build_id; /* hexadecimal, or empty */
};

/* A return address, or a place inside inlined code. */
struct site {
    uint32_t module; /* NONE for generated code */
    uint64_t offset; /* the address as the module's file has it */
    bool inlined;    /* the callee is inlined here: the call's line is that of the inlining */
    /* The rest is empty until the command looks it up. */
    bool in_stack;
    const char *function, *file;
    uint32_t line;
    uint32_t inlined_into; /* in a stack: the site that `function` was inlined at, or 0 */
};

/* One function's calls inside one slow call, at any depth. */
struct callee {
    uint32_t function;
    uint64_t calls;
    double total_ns, self_ns;
};

struct slow_call {
    double duration_ns;
    double start_ns;        /* since its process started */
    uint32_t thread, tid;   /* `thread` may be NONE */
    uint32_t node;          /* its call path; NONE for timers and phases */
    uint32_t site;          /* or NONE */
    ARRAY(uint32_t) stack;  /* sites, innermost first; only with PHPROF_STACKS */
    int64_t origin_unix_ns; /* only without a thread: when its process started, or 0 */
    const char *value;      /* under its function's first key, or NULL */

    bool has_waits, has_inside; /* whether the following are known */
    double blocked_ns, preempted_ns;
    ARRAY(struct callee) inside;
    double missing_ns; /* `inside` may lack calls that ended this early in the call */
};

/* A timed call that had not returned when its process was read, or was killed. */
struct open_call {
    uint32_t function, tid;
    uint32_t depth;    /* its caller is the last one before it that is less deep */
    bool is_suspended; /* with its fiber */
    double start_ns;   /* since its process started */
    double duration_ns;
};

struct memory_use {
    uint64_t rss_kb, pss_kb, peak_rss_kb, peak_growth_kb; /* the largest over a phase's runs */
};

/* The parts of a self time. Any rest could not be told apart, as in a sandbox. */
struct self_parts {
    double cpu_ns, blocked_ns, preempted_ns;
};

/* The symbols of sampled functions that are not the program's code. They have no module. */
#define SAMPLED_KERNEL "[kernel]" /* a leaf, below the function that entered the kernel */
#define SAMPLED_PROBE "[phprof]"  /* a leaf, below the function that entered the library's code */
#define SAMPLED_CUT "[deeper]"    /* a root, above a stack whose outer frames are unknown */

/* One row of the flat view. Identified by module, offset, symbol and phase, and for marks by kind.
 * Views get profiles whose phases are collapsed, and so see each function once. */
struct function {
    const char *symbol; /* raw name; empty when stripped */
    uint32_t module;    /* NONE for marks */
    uint64_t offset;
    uint64_t code_offset; /* of an IFUNC, else 0: the code that it chose, or `offset` if unknown */
    enum kind kind;
    const char *phase;    /* in which these figures were recorded; empty for none */
    const char *twins;    /* symbols, each ending in a newline, or NULL: see twins.h */
    const char *outlined; /* or NULL: see openmp.h */
    const char *name;     /* cache: use profile_function_name */

    uint64_t calls;
    uint64_t untimed_calls;         /* those that are over, but have no duration */
    uint64_t counted_calls;         /* those that the overview did not time, since it was too hot */
    uint64_t checked_calls, errors; /* those whose results were looked at, and that failed */
    double total_ns, self_ns;
    struct self_parts parts;
    double upkeep_ns;      /* how much of `self_ns` went to the library's tables, or to counting */
    bool estimated;        /* sampled: only `calls` is exact */
    bool self_estimated;   /* it, or a callee, is; set by profile_merge */
    double total_variance; /* of the estimate, in square nanoseconds */
    bool has_cpu_time;
    double cpu_ns; /* running time with callees */

    /* Set by profile_combine, and never saved. */
    bool cpu_from_samples;  /* the sampler gave `parts.cpu_ns` and `cpu_ns` */
    bool wall_from_samples; /* it is not timed, but its total, self time and waits are known */
    bool paths_uncounted;   /* `calls` means nothing in its nodes */
    bool paths_untimed; /* nor do their times: it has no frame, so its samples are in other nodes */
    double kernel_ns;   /* of `parts.cpu_ns`, as far as the sampler tells */
    double counted_cpu_ns;  /* of `cpu_ns`, what the calls in `calls` took */
    double measured_cpu_ns; /* `cpu_ns` as the library had it, with probes and without samples */

    struct memory_use memory;
    struct durations durations;
    ARRAY(struct slow_call) slowest; /* slowest first */
    uint32_t slowest_kept;           /* at most; 0 stands for SLOWEST_KEPT */
};

/* A calling context. Parents come before their children. A recursive call counts in the function's
 * node above it, unless another function has joined the path since; then the function is on the
 * path twice, and only its first node counts towards its total. It can have time but no calls. */
struct node {
    uint32_t parent; /* NONE for a root */
    uint32_t function;
    uint64_t calls;
    double self_ns;
    struct self_parts parts;
};

/* The calls from one place to one function, over all contexts. */
struct call {
    uint32_t caller; /* the nearest timed function above, or NONE */
    uint32_t callee;
    uint32_t site; /* or NONE */
    uint64_t calls;
    double total_ns;  /* their part of the callee's total */
    double nested_ns; /* the rest of their time: that inside another call of the callee */
};

/* The calls of a function that had one value of an argument, a result or a label. */
struct value {
    uint32_t function;
    const char *key, *text;
    struct function figures; /* it has no identity, and its parts are those of its total */
    ARRAY(struct call) callers;
    bool has_callees; /* set by profile_combine */
};

/* One function's figures in one thread. */
struct subtotal {
    uint32_t function;
    uint64_t calls;
    double total_ns, self_ns;
    struct self_parts parts;
};

/* A thread's time in one of OpenMP's outlined functions, but not at barriers, in other such
 * functions, or preempted. */
struct team_work {
    uint32_t function;
    double ns;
};

struct thread {
    uint32_t process;
    uint32_t tid;
    const char *name;
    uint64_t threads;        /* more than 1 where ended threads were pooled */
    struct buffer subtotals; /* packed: use thread_add_subtotal and thread_next_subtotal */
    ARRAY(struct open_call) open_calls;
    ARRAY(struct team_work) team_work;
    uint32_t team_number; /* with that: its number in OpenMP */
    /* In the sampler's records, until they are merged or pooled: where its samples are. */
    ARRAY(struct sampled_path {
        uint32_t node;
        double ns;
    })
    paths;
};

enum ending { ENDING_RUNNING, ENDING_KILLED, ENDING_EXITED, ENDING_REPLACED, ENDING_DETACHED };

struct process {
    const char *program, *host;
    uint32_t pid, parent_pid;
    int32_t rank; /* -1 without a launcher */
    enum ending ending;
    bool is_overview;    /* hot functions were only counted */
    bool default_source; /* nothing was chosen, and it has neither hooks nor marks */
    int64_t started_unix_ns;
    double wall_ns;
    double ticks_per_ns; /* of the cycle counter, for --unit cycles; 0 when unknown */
    uint64_t table_bytes;
    bool is_first;       /* it is the program that the run started, or a later image of it */
    int32_t exit_status; /* -1 when it did not exit, or that is not known */
    int32_t signal;      /* that killed it; 0 when none did, or that is not known */
    uint64_t folded;     /* 0, or how many ended processes this record stands for */
    bool lost_detail;    /* it could not record some call paths or times */
    uint64_t lost_calls; /* that are missing from the counts */
    uint32_t resets;
    double unrecorded_ns; /* of `wall_ns`: before its last reset, or in a pause */

    double cpu_ns;       /* of all its threads while it was recorded; 0 when unknown */
    double preempted_ns; /* of the threads that made calls, inside those calls or not */
    double upkeep_ns;    /* of `cpu_ns`: the library's start and slow work, which is in no call */
    double spin_ns;      /* not in `cpu_ns`: spinning at OpenMP's barriers, which is waiting */

    /* The sampler keeps a record of its own for each process. Its functions have KIND_SAMPLED, and
     * their self time is running time. Its `unrecorded_ns` is the CPU time before sampling began.
     * profile_combine joins these records with the library's. */
    double sample_ns;    /* the mean time that a sample stands for; 0 in the library's records */
    bool samples_kernel; /* else the kernel's time is in `cpu_ns`, but in no function */
};

/* One call or region on the timeline. */
struct event {
    uint32_t thread, tid, function;
    double start_ns; /* since its process started */
    double duration_ns;
    const char *label; /* of a region, or NULL */
};

/* One call of phprof_count, on the timeline. */
struct counter_step {
    int64_t unix_ns, amount;
};

/* What phprof_count added up. Identified by name and phase. */
struct counter {
    const char *name, *phase;
    int64_t sum;
    ARRAY(struct counter_step) steps;
};

/* Something that the reader should know: what was lost or left alone, or a misused mark. */
struct note {
    const char *text;
    uint64_t count;
};

struct pattern_use {
    const char *setting, *pattern;
    bool matched;
};

/* A part of a run, counted from the start of its grid. */
struct stretch {
    uint64_t from_ns, to_ns;
};

/* See phase_usage.h. */
struct phase_sums {
    double processes_ns, phases_ns, in_calls_ns; /* CPU time */
    double parallel_ns;                          /* in OpenMP's outlined functions */
};

struct profile {
    double probe_ns;
    char *const *command_line; /* or NULL; not owned, and never saved, since it can hold secrets */
    enum clock clock;
    const char *only_phase;       /* or NULL; the rest of the run was left out when it was merged */
    struct phase_sums all_phases; /* with that: of the whole run; neither is saved */
    struct stretch stretch;       /* zero unless profile_cut left out the rest; never saved */
    /* Set by profile_combine, and never saved. */
    bool has_samples;
    double sample_ns;    /* the mean time that a sample stands for */
    double probe_cpu_ns; /* what the sampler saw the library take; no running time includes it */
    ARRAY(struct process) processes;
    ARRAY(uint64_t) absorbed; /* identities of processes that are in a folded record */
    ARRAY(struct thread) threads;
    ARRAY(struct module) modules;
    ARRAY(struct site) sites;
    ARRAY(struct function) functions;
    ARRAY(struct node) nodes;
    ARRAY(struct call) calls;
    ARRAY(struct event) events;
    ARRAY(struct note) notes;
    ARRAY(struct pattern_use) patterns;
    ARRAY(struct counter) counters;
    ARRAY(struct value) values;
    /* Encoded profiles of some of its threads or processes alone, for --thread and --pid.
     * profile_merge leaves them behind. */
    ARRAY(struct buffer) pieces;
    struct grid grid;
    struct intervals intervals; /* a process's own file has none: see interval_log.h */
    struct profile_index *index;
};

/* Building. Each finds or adds a record, copies the strings that it is given, and returns the
 * record's index. A new record has the key's identity and no figures. */
const char *profile_string(struct profile *profile, const char *text);
uint32_t profile_module(struct profile *profile, const char *path, const char *build_id);
uint32_t profile_site(struct profile *profile, uint32_t module, uint64_t offset, bool inlined);
uint32_t profile_function(struct profile *profile, const struct function *key);
uint32_t profile_node(struct profile *profile, uint32_t parent, uint32_t function);
uint32_t profile_call(struct profile *profile, uint32_t caller, uint32_t callee, uint32_t site);
struct counter *profile_counter(struct profile *profile, const char *name, const char *phase);
struct value *profile_value(struct profile *profile, uint32_t function, const char *key,
                            const char *text);
void profile_note(struct profile *profile, const char *text, uint64_t count);
void profile_pattern(struct profile *profile, const char *setting, const char *pattern,
                     bool matched);
/* Keeps the call if it is among the slowest. Takes over its lists either way. */
void function_add_slow_call(struct function *function, struct slow_call *call);
void slow_call_free(struct slow_call *call);
void thread_add_subtotal(struct thread *thread, const struct subtotal *subtotal);
/* Call it after moving or removing functions, nodes, calls or values. */
void profile_reindex(struct profile *profile);
void thread_free(struct thread *thread);
void profile_free(struct profile *profile);
void profile_index_free(struct profile_index *index);

/* Reading. */
const char *profile_function_name(struct profile *profile, uint32_t function);   /* demangled */
const char *profile_module_name(const struct profile *profile, uint32_t module); /* file name */
/* Appends module+0xoffset. */
void profile_spell_address(struct buffer *out, const struct profile *profile, uint32_t module,
                           uint64_t offset);
uint64_t profile_process_count(const struct profile *profile); /* folded ones included */
size_t profile_count_ending(const struct profile *profile, enum ending ending);
const struct process *profile_first_process(const struct profile *profile); /* or NULL */
double profile_timed_ns(const struct profile *profile);         /* all self time: a share of 100% */
struct self_parts profile_parts(const struct profile *profile); /* of that time */
/* The run's CPU time, and the part of it that is in no function. NaN when unknown. */
double profile_cpu_ns(const struct profile *profile);
double profile_outside_cpu_ns(const struct profile *profile);
/* A record with only the sums that process_add_usage makes, over the library's records. */
struct process profile_recorded_usage(const struct profile *profile);
bool profile_complete(const struct profile *profile); /* all ended well, and nothing was lost */
/* A program that the run started, and that was killed or exited with a status; or NULL. */
const struct process *profile_failure(const struct profile *profile);
uint64_t process_identity(const struct process *process); /* the same in every copy; never 0 */
bool profile_is_estimated(const struct profile *profile); /* in any figure */
double profile_wall_ns(const struct profile *profile);    /* first start to last end, or stretch */
uint64_t profile_thread_count(const struct profile *profile);
double profile_cycles_per_ns(const struct profile *profile); /* 0 when unknown */
/* Start with *cursor at 0. A function may come more than once; its subtotals add up. */
bool thread_next_subtotal(const struct thread *thread, size_t *cursor, struct subtotal *subtotal);

static inline uint32_t renumbered(const uint32_t *new_indexes, uint32_t index) {
    return index == NONE ? NONE : new_indexes[index];
}

double ratio(double part, double whole);

/* Rounded, and never negative or past INT64_MAX. */
uint64_t whole_ns(double ns);

/* Half the width of an estimated total's 95% confidence interval; NaN for an exact one. */
double function_error_ns(const struct function *function);

static inline uint32_t function_slowest_kept(const struct function *function) {
    return function->slowest_kept ? function->slowest_kept : SLOWEST_KEPT;
}

/* The phase that its figures belong to. */
static inline const char *function_phase(const struct function *function) {
    return function->kind == KIND_PHASE ? function->symbol : function->phase;
}

/* Whether the library timed it throughout, and did not only count some of its calls. */
static inline bool function_is_timed(const struct function *function) {
    return function->kind != KIND_SAMPLED && !function->counted_calls;
}

/* It wraps around, since a program may count anything. */
static inline void counter_add(struct counter *counter, int64_t amount) {
    counter->sum = (int64_t)((uint64_t)counter->sum + (uint64_t)amount);
}

static inline void parts_add(struct self_parts *into, struct self_parts from) {
    into->cpu_ns += from.cpu_ns;
    into->blocked_ns += from.blocked_ns;
    into->preempted_ns += from.preempted_ns;
}

double parts_sum(struct self_parts parts);

static inline void subtotal_add(struct subtotal *into, const struct subtotal *from) {
    into->calls += from->calls;
    into->total_ns += from->total_ns;
    into->self_ns += from->self_ns;
    parts_add(&into->parts, from->parts);
}

/* Whether the parts make up `self_ns`, but for a trifle. */
static inline bool parts_are_known(struct self_parts parts, double self_ns) {
    return parts_sum(parts) + 2 >= 0.99 * self_ns;
}

static inline uint64_t process_count(const struct process *process) {
    return process->folded ? process->folded : 1;
}

static inline bool thread_is_pool(const struct thread *thread) {
    return thread->threads > 1 || !thread->tid;
}

static inline bool process_has_losses(const struct process *process) {
    return process->lost_detail || process->lost_calls;
}

static inline bool process_is_samplers(const struct process *process) {
    return process->sample_ns > 0;
}

/* Its wall time since its last reset, without pauses. */
double process_recorded_ns(const struct process *process);

static inline void process_add_usage(struct process *into, const struct process *from) {
    into->cpu_ns += from->cpu_ns;
    into->preempted_ns += from->preempted_ns;
    into->upkeep_ns += from->upkeep_ns;
    into->spin_ns += from->spin_ns;
}

/* How long after `first` a process started. */
double process_start_ns(const struct process *process, const struct process *first);

void memory_use_merge(struct memory_use *into, const struct memory_use *from);

struct merge_options {
    bool keep_phases;           /* else a function's phases become one row */
    const char *only_phase;     /* or NULL */
    const bool *only_functions; /* or NULL; by their indexes in the one profile that is merged */
};

/* Whether merging it into an empty profile would only copy it. */
bool profile_is_as_merged(const struct profile *profile, const struct merge_options *options);
/* Fails, with the reason in `error`, on CPU time against wall time. */
bool profile_merge(struct profile *into, const struct profile *from,
                   const struct merge_options *options, struct buffer *error);
