#include "tools/phprof/sampler/ledger.h"

#include "collector/analysis/pooling.h"

#include <sys/param.h>
#include <sys/wait.h>

enum { PROCESSES_KEPT = 1024, POOLED_AT_ONCE = 256, MOST_POOLS = 1024 };

void records_add_thread(struct profile *records, pid_t tid, const char *name, uint64_t threads,
                        const struct thread_tally *tally) {
    struct thread thread = {(uint32_t)records->processes.count - 1, tid, name, .threads = threads};
    ARRAY_EACH (subtotal, tally->subtotals)
        thread_add_subtotal(&thread, subtotal);
    ARRAY_EACH (path, tally->paths)
        ARRAY_PUSH(thread.paths, *path);
    if (tally->subtotals.count)
        ARRAY_PUSH(records->threads, thread);
}

void records_append(struct profile *records, const struct profile *more) {
    ARRAY_EACH (thread, more->threads) {
        struct thread copy = {thread->process + (uint32_t)records->processes.count, thread->tid,
                              thread->name, .threads = thread->threads};
        ARRAY_EACH (path, thread->paths)
            ARRAY_PUSH(copy.paths, *path);
        buffer_add(&copy.subtotals, buffer_text(&thread->subtotals), thread->subtotals.size);
        ARRAY_PUSH(records->threads, copy);
    }
    ARRAY_EACH (process, more->processes)
        ARRAY_PUSH(records->processes, *process);
}

static void pool(struct ledger *ledger, const struct profile *profile) {
    ledger->pooled.functions = profile->functions;
    profile_pool(&ledger->pooled);
    memset(&ledger->pooled.functions, 0, sizeof ledger->pooled.functions);
    ledger->pools = ledger->pooled.processes.count;
}

void ledger_add(struct ledger *ledger, const struct profile *image, const struct profile *profile) {
    const struct process *process = image->processes.items;
    if (ledger->kept.processes.count < PROCESSES_KEPT ||
        (process->is_first && process->ending != ENDING_REPLACED))
        return records_append(&ledger->kept, image);
    records_append(&ledger->pooled, image);
    if (ledger->pools >= MOST_POOLS)
        ledger->pooled.processes.items[ledger->pooled.processes.count - 1].program = "(others)";
    if (ledger->pooled.processes.count >= ledger->pools + POOLED_AT_ONCE)
        pool(ledger, profile);
}

#define EACH_RECORD(record, ledger)                                                                \
    for (struct profile *part = &(ledger)->kept; part;                                             \
         part = part == &(ledger)->kept ? &(ledger)->pooled : NULL)                                \
        ARRAY_EACH (record, part->processes)

/* Nobody could read the last moments of a child. So what the run has used beyond all records goes
 * to the children in equal parts. */
void ledger_settle(struct ledger *ledger, const struct program_end *end) {
    struct process *last = NULL;
    double own_ns = 0, children_ns = 0, children = 0;
    EACH_RECORD(record, ledger) {
        *(record->is_first ? &own_ns : &children_ns) += record->cpu_ns;
        children += record->is_first ? 0 : (double)process_count(record);
        last = record->is_first && record->ending != ENDING_REPLACED ? record : last;
    }
    if (!last)
        return;
    last->exit_status = WIFEXITED(end->status) ? WEXITSTATUS(end->status) : -1;
    last->signal = WIFSIGNALED(end->status) ? WTERMSIG(end->status) : 0;
    last->ending = last->signal ? ENDING_KILLED : ENDING_EXITED;
    double first_ns = (double)(children > 0 ? end->own_cpu_ns : end->whole_cpu_ns);
    last->cpu_ns = MAX(last->cpu_ns + first_ns - own_ns, 0);
    double rest_ns = (double)end->whole_cpu_ns - first_ns - children_ns;
    EACH_RECORD(record, ledger)
    if (!record->is_first && rest_ns > 0)
        record->cpu_ns += rest_ns * (double)process_count(record) / children;
}
