#include "collector/analysis/wrappers.h"

#include "collector/analysis/process_order.h"
#include "lib/base/files.h"
#include "lib/base/hash.h"
#include "lib/base/map.h"

#include <sys/param.h>

/* A wrapper's own start, as su's is, or a small share of a longer run, as make's is. */
#define IDLE_NS_EACH 20e6
#define IDLE_CPU_SHARE 0.02
#define IDLE_CALL_SHARE 0.05
/* The first program that is no wrapper names the run, unless another used so many times more. */
enum { OUTWEIGHING = 4 };

/* The sums over all processes of one program. */
struct program {
    const struct process *earliest;
    double cpu_ns, processes;
    double chosen_calls; /* of functions that the user asked for */
    bool starts_another, is_idle;
};

struct programs {
    struct program *all, whole;
    uint32_t *of_process;
    size_t count;
};

static void add_process(struct program *program, const struct process *process) {
    if (!program->earliest || process->started_unix_ns < program->earliest->started_unix_ns)
        program->earliest = process;
    program->cpu_ns += MAX(process->cpu_ns - process->upkeep_ns, 0);
    program->processes += (double)process_count(process);
}

static void add_calls(struct programs *programs, const struct profile *profile) {
    ARRAY_EACH (thread, profile->threads) {
        struct program *program = &programs->all[programs->of_process[thread->process]];
        if (profile->processes.items[thread->process].default_source)
            continue;
        struct subtotal subtotal;
        for (size_t cursor = 0; thread_next_subtotal(thread, &cursor, &subtotal);) {
            program->chosen_calls += (double)subtotal.calls;
            programs->whole.chosen_calls += (double)subtotal.calls;
        }
    }
}

/* A program is started by the earlier image of its process, or else by its parent. */
static void find_starters(struct programs *programs, const struct profile *profile) {
    struct map latest = {0}; /* by host and pid: the program, plus one */
    uint32_t *order = processes_in_order(profile);
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct process *process = &profile->processes.items[order[i]];
        uint64_t own = programs->of_process[order[i]] + 1ULL;
        uint64_t starter = map_get(&latest, hash_text(process->host, process->pid))
                               ?: map_get(&latest, hash_text(process->host, process->parent_pid));
        if (starter && starter != own)
            programs->all[starter - 1].starts_another = true;
        if (process->pid)
            map_put(&latest, hash_text(process->host, process->pid), own);
    }
    mem_free(order);
    map_free(&latest);
}

/* A few hundred calls of a chosen function, such as malloc, are only these programs' start. */
static bool is_usual_wrapper(const struct program *program) {
    static const char *const names[] = {
        "sh",     "dash",   "bash",    "zsh",  "env",     "make",    "gmake",   "nice",
        "nohup",  "setsid", "stdbuf",  "time", "timeout", "taskset", "numactl", "chrt",
        "ionice", "flock",  "setpriv", "su",   "runuser", "sudo",    "xargs"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(path_name(program->earliest->program), names[i]))
            return true;
    return false;
}

/* A quiet server that once ran a smaller helper is no wrapper. */
static bool is_idle(const struct program *program, const struct program *whole) {
    return program->starts_another && program->cpu_ns <= 0.9 * whole->cpu_ns &&
           (program->chosen_calls <= IDLE_CALL_SHARE * whole->chosen_calls ||
            is_usual_wrapper(program)) &&
           program->cpu_ns <=
               MAX(IDLE_NS_EACH * program->processes, IDLE_CPU_SHARE * whole->cpu_ns);
}

static struct programs programs_of(const struct profile *profile) {
    size_t count = profile->processes.count;
    struct programs programs = {mem_zeroed(count, sizeof(struct program)),
                                .of_process = mem_zeroed(count, sizeof(uint32_t))};
    struct map by_path = {0};
    for (size_t i = 0; i < count; i++) {
        const struct process *process = &profile->processes.items[i];
        uint64_t key = hash_text(process->program, 0);
        if (!map_get(&by_path, key))
            map_put(&by_path, key, ++programs.count);
        programs.of_process[i] = (uint32_t)map_get(&by_path, key) - 1;
        add_process(&programs.all[programs.of_process[i]], process);
        add_process(&programs.whole, process);
    }
    map_free(&by_path);
    if (programs.count < 2)
        return programs;
    add_calls(&programs, profile);
    find_starters(&programs, profile);
    size_t idle = 0;
    for (size_t i = 0; i < programs.count; i++)
        idle += programs.all[i].is_idle = is_idle(&programs.all[i], &programs.whole);
    for (size_t i = 0; idle == programs.count && i < idle; i++)
        programs.all[i].is_idle = false;
    return programs;
}

static void programs_free(struct programs *programs) {
    mem_free(programs->all);
    mem_free(programs->of_process);
}

bool *idle_wrappers(const struct profile *profile) {
    struct programs programs = programs_of(profile);
    bool *idle = mem_zeroed(profile->processes.count, sizeof *idle);
    for (size_t i = 0; i < profile->processes.count; i++)
        idle[i] = programs.all[programs.of_process[i]].is_idle &&
                  profile->processes.items[i].ending != ENDING_KILLED;
    programs_free(&programs);
    return idle;
}

static double work_of(const struct programs *programs, const struct program *program) {
    return programs->whole.chosen_calls > 0 ? program->chosen_calls : program->cpu_ns;
}

const struct process *profile_main_process(const struct profile *profile) {
    struct programs programs = programs_of(profile);
    const struct program *first = NULL, *busiest = NULL;
    for (const struct program *one = programs.all; one < programs.all + programs.count; one++) {
        if (one->is_idle)
            continue;
        if (!first || one->earliest->started_unix_ns < first->earliest->started_unix_ns)
            first = one;
        if (!busiest || work_of(&programs, one) > work_of(&programs, busiest))
            busiest = one;
    }
    if (first && work_of(&programs, busiest) > OUTWEIGHING * work_of(&programs, first))
        first = busiest;
    const struct process *process = first ? first->earliest : NULL;
    programs_free(&programs);
    return process;
}
