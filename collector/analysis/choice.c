#include "collector/analysis/choice.h"

#include "collector/analysis/process_order.h"
#include "collector/analysis/sampled_part.h"
#include "collector/profile/profile_file.h"
#include "lib/base/hash.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

enum { MOST_NESTING = 2, MOST_PIECE_BYTES = 8 << 20 };
enum verdict { UNJUDGED, CHOSEN, NOT_CHOSEN };

static const struct merge_options with_phases = {.keep_phases = true};

/* 0 if it is a name. */
static uint64_t chosen_tid(struct choice choice) {
    return choice.thread[strspn(choice.thread, "0123456789")] ? 0
                                                              : strtoull(choice.thread, NULL, 10);
}

/* The kernel cuts long names. "nginx: worker process" is also found by either half. */
static bool name_matches(const char *wanted, const char *name) {
    const char *title = strstr(name, ": ");
    if (title && (!strcmp(wanted, title + 2) || (strlen(wanted) == (size_t)(title - name) &&
                                                 !strncmp(wanted, name, title - name))))
        return true;
    if (strlen(name) == THREAD_NAME_LENGTH && !strncmp(wanted, name, THREAD_NAME_LENGTH))
        return true;
    return *name && (!strcmp(wanted, name) || !fnmatch(wanted, name, 0));
}

static bool has_pid(struct choice choice, const struct process *process) {
    return !choice.pid || process->pid == choice.pid;
}

static bool judge_thread(struct chooser *chooser, const struct process *process,
                         const struct thread *thread) {
    struct choice choice = chooser->choice;
    if (!has_pid(choice, process) || !choice.thread)
        return has_pid(choice, process);
    bool chosen = name_matches(choice.thread, thread->name);
    if (thread_is_pool(thread))
        return chosen;
    chosen |= thread->tid == chosen_tid(choice);
    /* Only the library knows titles. A thread keeps its id through exec, but not its program. */
    uint64_t key = hash_text(process->program, map_mix(process->pid, thread->tid));
    if (!process_is_samplers(process))
        map_put(&chooser->verdicts, key, chosen ? CHOSEN : NOT_CHOSEN);
    enum verdict verdict = (enum verdict)map_get(&chooser->verdicts, key);
    return verdict == UNJUDGED ? chosen : verdict == CHOSEN;
}

/* What is chosen of one profile. */
struct marks {
    bool *processes, *threads;
    size_t process_count, thread_count;
};

static struct marks mark(struct chooser *chooser, const struct profile *profile) {
    struct marks marks = {mem_zeroed(profile->processes.count, sizeof(bool)),
                          mem_zeroed(profile->threads.count, sizeof(bool)), 0, 0};
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        marks.threads[i] =
            judge_thread(chooser, &profile->processes.items[thread->process], thread);
        marks.thread_count += marks.threads[i];
        marks.processes[thread->process] |= marks.threads[i];
    }
    for (size_t i = 0; i < profile->processes.count; i++) {
        marks.processes[i] |=
            !chooser->choice.thread && has_pid(chooser->choice, &profile->processes.items[i]);
        marks.process_count += marks.processes[i];
    }
    return marks;
}

static uint64_t count_pooled(struct choice choice, const struct profile *profile) {
    uint64_t count = 0;
    ARRAY_EACH (process, profile->processes)
        count += !choice.thread && !process_is_samplers(process) ? process->folded : 0;
    ARRAY_EACH (thread, profile->threads) {
        const struct process *process = &profile->processes.items[thread->process];
        if (choice.thread && thread_is_pool(thread) && (chosen_tid(choice) || !*thread->name) &&
            has_pid(choice, process) && !process_is_samplers(process))
            count += thread->threads;
    }
    return count;
}

/* The pieces of one process's threads each have a record of that process. */
static void unite_processes(struct profile *profile, size_t first) {
    struct process *united = profile->processes.items + first;
    for (; profile->processes.count > first + 1; profile->processes.count--) {
        const struct process *last = &profile->processes.items[profile->processes.count - 1];
        bool is_known = united->cpu_ns > 0 && last->cpu_ns > 0;
        process_add_usage(united, last);
        united->cpu_ns *= is_known;
    }
    ARRAY_EACH (thread, profile->threads)
        thread->process = thread->process > first ? (uint32_t)first : thread->process;
}

static bool take(struct chooser *chooser, const struct profile *from, struct profile *chosen,
                 unsigned nesting, struct buffer *error);

static bool take_pieces(struct chooser *chooser, const struct profile *from, struct profile *chosen,
                        unsigned nesting, struct buffer *error) {
    bool taken = true, is_one_process = from->processes.count == 1;
    size_t first = chosen->processes.count;
    ARRAY_EACH (bytes, from->pieces) {
        struct profile piece = {0};
        taken = taken && profile_decode(buffer_text(bytes), bytes->size, &piece, error);
        piece.notes.count *= !is_one_process;
        taken = taken && take(chooser, &piece, chosen, nesting + 1, error);
        profile_free(&piece);
    }
    if (!taken || !is_one_process)
        return taken;
    unite_processes(chosen, first);
    struct profile remarks = {
        .clock = from->clock, .notes = from->notes, .patterns = from->patterns};
    return profile_merge(chosen, &remarks, &with_phases, error);
}

static bool refuse(const struct profile *from, struct buffer *error) {
    buffer_printf(error, "%s; --view threads and --view processes have their totals",
                  from->processes.items->folded
                      ? "the figures of folded processes cannot be separated"
                  : from->processes.count > 1
                      ? "this merge is too large, or too old, to keep its processes apart"
                      : "this profile is too large, or too old, to keep its threads apart");
    return false;
}

static bool take(struct chooser *chooser, const struct profile *from, struct profile *chosen,
                 unsigned nesting, struct buffer *error) {
    struct marks marks = mark(chooser, from);
    bool is_all =
        marks.process_count == from->processes.count && marks.thread_count == from->threads.count;
    bool has_pieces = from->pieces.count && nesting < MOST_NESTING, taken;
    if (from->processes.count && !marks.process_count)
        taken = true;
    else if (has_pieces && (chooser->choice.thread || !is_all))
        taken = take_pieces(chooser, from, chosen, nesting, error);
    else if (sampled_part_is_known(from, marks.threads))
        taken = sampled_part_add(chosen, from, marks.processes, marks.threads, error);
    else
        taken = is_all ? profile_merge(chosen, from, &with_phases, error) : refuse(from, error);
    mem_free(marks.processes);
    mem_free(marks.threads);
    return taken;
}

bool chooser_take(struct chooser *chooser, const struct profile *from, struct profile *chosen,
                  struct buffer *error) {
    chooser->pooled += count_pooled(chooser->choice, from);
    return take(chooser, from, chosen, 0, error);
}

static void explain_absence(const struct chooser *chooser, struct buffer *error) {
    struct choice choice = chooser->choice;
    if (choice.thread)
        buffer_printf(error, "--thread: no thread '%s' recorded anything", choice.thread);
    else
        buffer_printf(error, "--pid: no process %u recorded anything", choice.pid);
    if (choice.thread && choice.pid)
        buffer_printf(error, " in process %u", choice.pid);
    if (chooser->pooled)
        buffer_printf(error, ", unless it is among the %" PRIu64 " that are %s together",
                      chooser->pooled, choice.thread ? "pooled" : "folded");
    buffer_printf(error, "; `phprof report --view %s` lists them",
                  choice.thread ? "threads" : "processes");
}

bool chooser_conclude(const struct chooser *chooser, struct profile *taken, struct buffer *error) {
    if (!taken->processes.count)
        explain_absence(chooser, error);
    else if (chooser->choice.thread && !chosen_tid(chooser->choice))
        profile_note(taken, "--thread leaves out a thread that is pooled with some of other names",
                     chooser->pooled);
    return taken->processes.count;
}

void chooser_free(struct chooser *chooser) {
    map_free(&chooser->verdicts);
    chooser->pooled = 0;
}

static void keep_piece(struct profile *into, struct buffer piece, size_t *bytes) {
    ARRAY_PUSH(into->pieces, piece);
    *bytes += piece.size;
}

void pieces_keep(struct profile *into, const struct profile *from, size_t *bytes) {
    if (*bytes > MOST_PIECE_BYTES)
        return;
    if (from->processes.count > 1 && from->pieces.count) {
        ARRAY_EACH (piece, from->pieces) {
            struct buffer copy = {0};
            buffer_add(&copy, buffer_text(piece), piece->size);
            keep_piece(into, copy, bytes);
        }
    } else {
        struct buffer whole = {0};
        profile_encode(from, &whole);
        keep_piece(into, whole, bytes);
    }
    while (*bytes > MOST_PIECE_BYTES && into->pieces.count)
        buffer_free(&into->pieces.items[--into->pieces.count]);
}
