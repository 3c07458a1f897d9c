#include "shim/record/internal.h"

static __thread struct {
    struct lane *first;
    uint32_t generation;
} spares;

static void make_spare(void *argument) {
    struct lane **lane = argument;
    *lane = lane_beside(*lane);
}

struct lane *holding_take_spare(struct lane *handlers) {
    struct lane *spare = spares.generation == tables_generation ? spares.first : NULL;
    if (spare) {
        spares.first = spare->state->fibers.next_spare;
        return spare;
    }
    spare = handlers;
    return lane_upkeep(handlers, make_spare, &spare) ? spare : NULL;
}

/* Another signal's handler records nothing meanwhile. */
static void replace_turns(const struct turn *turns) {
    struct suspension before = recording_suspend();
    for (size_t i = TURNS; i--;) {
        self.turns[i].lane = turns[i].lane;
        self.turns[i].generation = turns[i].generation;
        IN_ORDER();
        self.turns[i].state = turns[i].state;
    }
    recording_restore((struct suspension){turns->state, NOT_COUNTING, before.suspended});
}

struct lane *holding_begin(struct lane *spare) {
    struct lane *held = self.turns->lane;
    for (size_t i = 0; i < TURNS; i++)
        held->state->fibers.turns[i] = self.turns[i];
    replace_turns((struct turn[TURNS]){{0, spare, tables_generation}});
    return held;
}

void holding_end(struct lane *held) {
    struct lane *spare = self.turns->lane;
    replace_turns(held->state->fibers.turns);
    spare->state->fibers.next_spare = spares.generation == tables_generation ? spares.first : NULL;
    spares.first = spare;
    spares.generation = tables_generation;
}
