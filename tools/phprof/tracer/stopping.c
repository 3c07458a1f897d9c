/* Stops all the threads of a process at once. */
#include "tools/phprof/tracer/borrow.h"
#include "tools/phprof/tracer/places.h"
#include "tools/phprof/tracer/transfers.h"

#include <sys/param.h>

#define FIRST_PATIENCE (4 * MILLISECOND) /* for the others, while some threads stand still */

enum { STACK_SEARCHED = 1 << 20, MOST_STACKS = 4 };

static bool is_seized(const struct tracer *tracer, pid_t tid) {
    ARRAY_EACH (thread, tracer->seized)
        if (thread->tid == tid)
            return true;
    return false;
}

enum attempt { ALL_STOPPED, TRY_AGAIN, FAILED };

/* Adds the threads that are new, and leaves them running. /proc may pass over one while another
 * ends, so their number is checked too. */
static enum attempt find_threads(struct tracer *tracer, bool *has_all) {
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
        else if (activity != ACTIVITY_NONE)
            ARRAY_PUSH(tracer->seized, thread_of(*tid));
    }
    *has_all = known == tracer->seized.count && task_status(tracer->pid).threads <= tids.list.count;
    mem_free(tids.list.items);
    return attempt;
}

/* A thread that has been interrupted must be seen to, however long it takes to stop. The others are
 * not kept waiting for that. */
static enum attempt await_threads(struct tracer *tracer, size_t first, uint64_t deadline) {
    struct tracee *threads = tracer->seized.items;
    size_t late = first;
    tracer->trouble = TROUBLE_NONE;
    while (late < tracer->seized.count &&
           (thread_await(tracer, &threads[late], deadline) || !tracer->trouble))
        late++;
    if (late == tracer->seized.count)
        return ALL_STOPPED;
    for (size_t i = 0; i < late; i++)
        thread_release(tracer, &threads[i]);
    for (uint64_t since = now_ns(); late < tracer->seized.count;) {
        for (size_t i = late; i < tracer->seized.count; i++) {
            if (!thread_await(tracer, &threads[i], 0) && tracer->trouble)
                continue;
            thread_release(tracer, &threads[i]);
            threads[i] = threads[late++];
        }
        keep_waiting(since, UINT64_MAX);
    }
    return TRY_AGAIN;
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

static enum attempt stop_all(struct tracer *tracer, uint64_t patience) {
    enum attempt attempt = ALL_STOPPED;
    uint64_t deadline = 0;
    for (bool has_all = false; attempt == ALL_STOPPED && !has_all;) {
        size_t first = tracer->seized.count;
        attempt = find_threads(tracer, &has_all);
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
        ARRAY_EACH (thread, tracer->seized)
            thread_release(tracer, thread);
        tracer->seized.count = 0;
        if (attempt != TRY_AGAIN)
            return succeeded;
        if (!keep_waiting(since, tracer->deadline))
            return tracer_fail(tracer, TROUBLE_BUSY,
                               "has a thread that cannot be stopped unharmed");
    }
}

bool tracer_while_stopped(struct tracer *tracer, bool (*work)(struct tracer *, void *),
                          void *context) {
    return stub_provide(tracer) && tracer_look(tracer) &&
           tracer_run(tracer, work_in_pause, &(struct pause){work, context});
}

struct mover {
    struct tracer *tracer;
    place_mover *move;
    void *context;
    struct buffer stack;
};

/* Returns the stack pointer of code that was interrupted on another stack, or 0. */
static uint64_t move_in_signal_frames(struct mover *mover, uint64_t sp) {
    const struct maps_entry *mapping = maps_entry_at(&mover->tracer->maps, sp);
    uint64_t start = sp & -_Alignof(ucontext_t), elsewhere = 0;
    memory_read_some(mover->tracer, start,
                     MIN(mapping ? mapping->mapped.end - start : UINT64_MAX, STACK_SEARCHED),
                     &mover->stack);
    for (size_t at = 0; at + sizeof(ucontext_t) <= mover->stack.size; at += _Alignof(ucontext_t)) {
        const ucontext_t *context = (const ucontext_t *)(mover->stack.bytes + at);
        if (!cpu_is_signal_context(context, start + at))
            continue;
        uint64_t before = SAVED_PC(context), after = mover->move(before, true, mover->context);
        if (after != before)
            memory_write(mover->tracer,
                         start + ((const char *)&SAVED_PC(context) - mover->stack.bytes), &after,
                         sizeof after);
        if (SAVED_SP(context) - start >= mover->stack.size)
            elsewhere = SAVED_SP(context);
    }
    return elsewhere;
}

void tracer_move_places(struct tracer *tracer, place_mover *move, void *context) {
    struct mover mover = {tracer, move, context, {0}};
    ARRAY_EACH (thread, tracer->seized) {
        if (!thread->is_stopped)
            continue;
        uint64_t place = cpu_place(thread), distance = move(place, false, context) - place;
        PC(thread->registers) += distance;
        if (distance)
            thread_set_registers(thread, &thread->registers);
        uint64_t sp = SP(thread->registers);
        for (int stacks = 0; sp && stacks < MOST_STACKS; stacks++)
            sp = move_in_signal_frames(&mover, sp);
    }
    buffer_free(&mover.stack);
}

bool tracer_has_occupied_thread(struct tracer *tracer) {
    ARRAY_EACH (thread, tracer->seized)
        if (thread->is_stopped && thread_is_occupied(tracer, thread))
            return true;
    return false;
}
