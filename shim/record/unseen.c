/* Tells the report of switches of stacks that the library could not follow. */
#include "shim/record/fibers.h"
#include "shim/runtime/guard.h"
#include "shim/storage/notes.h"

static uint64_t given_up[256];

static uint64_t sign_of(uintptr_t key) {
    return map_mix(key, tables_generation);
}

void unseen_remember(const struct lane *lane, const struct frame *lowest) {
    for (const struct frame *frame = lowest; frame <= lane->top; frame++) {
        if (frame->key & (FRAME_UNTIMED | FRAME_REGION | FRAME_TAIL))
            continue;
        uint64_t sign = sign_of(frame->key & FRAME_ADDRESS
                                    ?: unseen_key_of_return(frame->stack_pointer,
                                                            edge_at(lane, frame->edge)->site_key));
        if (given_up[sign % COUNT_OF(given_up)] != sign) /* threads share its cache line */
            given_up[sign % COUNT_OF(given_up)] = sign;
    }
}

static void add_note(void *unused) {
    (void)unused;
    note("the program switches stacks, as fibers and coroutines do, in a way that phprof cannot "
         "follow: suspended calls have no true duration, and their later time may be in the call "
         "that resumed them");
}

static void note_once(void) {
    static uint32_t noted_in;
    if (noted_in == tables_generation || !wiped.tables)
        return;
    noted_in = tables_generation;
    guarded(add_note, NULL);
}

/* A hooked call that began in a pause also ends without a frame. */
void unseen_check(const struct lane *lane, uintptr_t key) {
    uint64_t sign = sign_of(key);
    if (given_up[sign % COUNT_OF(given_up)] == sign && !lane_is_paused(lane) && !lane->paused_ticks)
        note_once();
}
