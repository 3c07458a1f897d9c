#include "tools/phprof/tracer/stopping.h"

#include "tools/phprof/tracer/borrow.h"
#include "tools/phprof/tracer/places.h"
#include "tools/phprof/tracer/transfers.h"

#define FIRST_PATIENCE (4 * MS) /* for the others, while some threads stand still */
#define PATIENCE_WITH_PARENT (100 * MS)

static bool is_seized(const struct tracer *tracer, pid_t tid) {
    ARRAY_EACH (thread, tracer->seized)
        if (thread->tid == tid)
            return true;
    return false;
}

static bool is_parent(const struct tracer *tracer, pid_t tid) {
    return task_exposure(tracer->pid, tid) == EXPOSED_AS_PARENT;
}

enum attempt { ALL_STOPPED, TRY_AGAIN, FAILED };

/* Adds the threads that are new, and leaves them running. /proc may pass over one while another
 * ends, so their number is checked too. */
static enum attempt find_threads(struct tracer *tracer, bool with_parents, bool *has_all) {
    struct tids tids = {0};
    enum attempt attempt = ALL_STOPPED;
    size_t known = tracer->seized.count;
    tasks_of(tracer->pid, &tids);
    ARRAY_EACH (tid, tids.list) {
        struct system_call call;
        enum activity activity =
            is_seized(tracer, *tid) ? ACTIVITY_NONE : task_activity(*tid, &call);
        if (activity == ACTIVITY_IN_CALL && transfer_is_fragile(&call))
            attempt = TRY_AGAIN;
        else if (activity != ACTIVITY_NONE && (with_parents || !is_parent(tracer, *tid)))
            ARRAY_PUSH(tracer->seized, thread_of(*tid));
    }
    *has_all = with_parents && known == tracer->seized.count &&
               task_status(tracer->pid).threads <= tids.list.count;
    mem_free(tids.list.items);
    return attempt;
}

/* The most exposed go on first, while no other can be woken in their place. */
static void release_threads(struct tracer *tracer) {
    ARRAY_EACH (thread, tracer->seized)
        if (thread->is_stopped)
            thread->exposure = task_exposure(tracer->pid, thread->tid);
    for (enum exposure exposure = EXPOSED_AS_PARENT + 1; exposure--;)
        ARRAY_EACH (thread, tracer->seized)
            if (thread->exposure == exposure)
                thread_release(tracer, thread);
}

/* A thread that has been interrupted must be seen to, however long it takes to stop. The others are
 * kept waiting only for one that is a parent or may be forking, and not for long. */
static void see_to_laggards(struct tracer *tracer, size_t late) {
    struct tracee *threads = tracer->seized.items;
    for (uint64_t since = now_ns(); late < tracer->seized.count; keep_waiting(since, UINT64_MAX)) {
        bool awaits_parent = false;
        for (size_t i = late; i < tracer->seized.count; i++) {
            struct tracee thread = threads[i];
            if (!thread_await(tracer, &thread, 0) && tracer->trouble) {
                awaits_parent |= is_parent(tracer, thread.tid) || task_has_had_children(thread.tid);
                continue;
            }
            threads[i] = threads[late];
            threads[late++] = thread;
        }
        if (!awaits_parent || now_ns() - since > PATIENCE_WITH_PARENT)
            release_threads(tracer);
    }
}

static enum attempt await_threads(struct tracer *tracer, size_t first, uint64_t deadline) {
    tracer->trouble = TROUBLE_NONE;
    for (size_t i = first; i < tracer->seized.count; i++) {
        if (!thread_await(tracer, &tracer->seized.items[i], deadline) && tracer->trouble) {
            see_to_laggards(tracer, i);
            tracer->trouble = TROUBLE_NONE;
            return TRY_AGAIN;
        }
    }
    return ALL_STOPPED;
}

/* Those from `first` on. */
static enum attempt stop_threads(struct tracer *tracer, size_t first, uint64_t deadline) {
    size_t kept = first;
    for (size_t i = first; i < tracer->seized.count; i++) {
        struct tracee *thread = &tracer->seized.items[i];
        if (thread_seize(tracer, thread))
            tracer->seized.items[kept++] = *thread;
        else if (tracer->trouble)
            return FAILED;
    }
    tracer->seized.count = kept;
    for (size_t i = first; i < kept; i++)
        thread_interrupt(&tracer->seized.items[i]);
    return await_threads(tracer, first, deadline);
}

/* Parents are not even traced until the others stand still: see enum exposure. */
static enum attempt stop_all(struct tracer *tracer, uint64_t patience) {
    enum attempt attempt = ALL_STOPPED;
    uint64_t deadline = 0;
    for (bool with_parents = false, has_all = false; attempt == ALL_STOPPED && !has_all;
         with_parents = true) {
        size_t first = tracer->seized.count;
        attempt = find_threads(tracer, with_parents, &has_all);
        deadline = deadline ? deadline : now_ns() + patience;
        if (attempt == ALL_STOPPED)
            attempt =
                !has_all && now_ns() > deadline ? TRY_AGAIN : stop_threads(tracer, first, deadline);
    }
    return attempt;
}

struct pause {
    bool (*work)(struct tracer *, void *);
    void *context;
};

static bool work_in_pause(struct tracer *tracer, void *argument) {
    const struct pause *pause = argument;
    for (uint64_t since = now_ns();;) {
        enum attempt attempt = stop_all(tracer, FIRST_PATIENCE + (now_ns() - since) / 2);
        bool succeeded = attempt == ALL_STOPPED && tracer_is_there(tracer) &&
                         pause->work(tracer, pause->context);
        release_threads(tracer);
        tracer->seized.count = 0;
        if (attempt != TRY_AGAIN)
            return succeeded;
        if (!keep_waiting(since, tracer->deadline))
            return tracer_fail(tracer, TROUBLE_BUSY,
                               "has a thread that cannot be stopped unharmed");
    }
}

static bool take_out(struct tracer *tracer, void *argument) {
    struct tracee *wanted = argument;
    ARRAY_EACH (thread, tracer->seized) {
        if (thread->tid != wanted->tid || !thread->is_stopped || is_parent(tracer, thread->tid))
            continue;
        *wanted = *thread;
        thread->is_stopped = false;
    }
    return wanted->is_stopped;
}

bool thread_stop_unless_parent(struct tracer *tracer, struct tracee *thread) {
    return work_in_pause(tracer, &(struct pause){take_out, thread});
}

bool tracer_while_stopped(struct tracer *tracer, bool (*work)(struct tracer *, void *),
                          void *context) {
    return stub_provide(tracer) && tracer_look(tracer) &&
           tracer_run(tracer, work_in_pause, &(struct pause){work, context});
}

bool tracer_has_occupied_thread(struct tracer *tracer) {
    ARRAY_EACH (thread, tracer->seized)
        if (thread->is_stopped && thread_is_occupied(tracer, thread))
            return true;
    return false;
}
