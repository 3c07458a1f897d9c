/* Moves the places at which stopped threads go on. */
#include "tools/phprof/tracer/internal.h"

#include <sys/param.h>

enum { STACK_SEARCHED = 1 << 20, MOST_STACKS = 4 };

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
