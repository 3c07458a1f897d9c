/* The living processes and threads of a run, kept up to date from the kernel's records. */
#pragma once

#include "lib/base/hash.h"
#include "tools/phprof/sampler/ledger.h"

struct task {
    pid_t tid;
    char name[16];
    uint32_t following; /* the latest that it has for sure; or 0 */
    uint64_t passes_on; /* the time from which a new child inherits that for sure */
    struct thread_tally tally;
    UT_hash_handle hh;
};

struct live_process {
    pid_t pid;
    struct profile image; /* the present image's record, and those of its ended threads */
    bool is_only_forked, awaits_program, was_missed;
    struct address_space space;
    struct task *tasks;
    struct thread_tally pool; /* of ended threads, past the first few */
    uint64_t pooled;
    const char *pool_name; /* that they all had, or empty */
    /* Its CPU time is the last reading of its clock, plus the samples since. */
    uint64_t cpu_ns, read_at, earlier_images_ns;
    UT_hash_handle hh;
};

struct tasks {
    struct events *events;
    struct code_files files;
    const struct board *board; /* or NULL */
    struct process model;      /* what all records have in common; its pid is the first's */
    struct live_process *processes;
    struct ledger ledger;
    struct tally tally;
    bool is_attached; /* what a process used before it was found is then no part of the run */
    bool met_hooks_or_marks; /* in a process that has the library */
};

struct live_process *tasks_process(const struct tasks *tasks, pid_t pid); /* or NULL */
struct task *process_task(const struct live_process *process, pid_t tid); /* or NULL */

/* For a child of this process's parent that is about to call exec. */
struct task *tasks_expect(struct tasks *tasks, pid_t pid);
/* For a thread that runs already. What is not known yet comes from /proc. */
struct task *tasks_discover(struct tasks *tasks, pid_t pid, pid_t tid);
void tasks_take(struct tasks *tasks, const struct record *record);
/* Also notices the processes whose end was not reported. */
void tasks_read_clocks(struct tasks *tasks);
/* Appends the records of all processes, ended or not. */
void tasks_list(const struct tasks *tasks, struct profile *records);
