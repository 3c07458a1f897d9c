/* Threads that hand work back and forth wait for a few microseconds each time. Reading the CPU
 * clock at each such gap would double their time, and change where they are preempted. So a thread
 * that finds time missing only asks whether it was switched out, in a few of its next short gaps.
 * What is missing goes to the contexts in which it was. */
#include "shim/record/waits.h"

enum {
    SHORT_GAP_NS = 1500,
    GAPS_ASKED = 16,
    NOTABLE_PART = 20, /* of the time, for what is missing */
    FADING = 4,        /* each time that they are used, the weights lose one part in this */
};

static uint64_t weight_of(const struct brief_context *context) {
    return context->blocked + context->preempted;
}

/* The context's own place, or else that with the least weight. */
static struct brief_context *place_for(struct brief_waits *brief, struct wait_entry *entry) {
    struct brief_context *lightest = brief->contexts;
    for (struct brief_context *one = lightest; one < brief->contexts + BRIEF_CONTEXTS; one++) {
        if (one->entry == entry)
            return one;
        lightest = weight_of(one) < weight_of(lightest) ? one : lightest;
    }
    *lightest = (struct brief_context){.entry = entry};
    return lightest;
}

void brief_waits_learn(struct lane *lane, uint64_t gap) {
    struct brief_waits *brief = &lane->state->brief_waits;
    struct switches switches = waits_ask_for_switches(lane->state);
    struct wait_entry *entry =
        switches.sleeps || switches.preemptions ? waits_open_entry(lane) : NULL;
    if (entry && switches.sleeps)
        place_for(brief, entry)->blocked += gap;
    else if (entry)
        place_for(brief, entry)->preempted += gap;
    if (!--brief->gaps_left)
        lane->long_gap = ticks_of(LONG_GAP_NS);
}

void brief_waits_explain(struct lane *lane, uint64_t elapsed, uint64_t missing) {
    struct brief_waits *brief = &lane->state->brief_waits;
    if (missing < elapsed / NOTABLE_PART + ticks_of(SHORT_GAP_NS) || lane_is_paused(lane))
        return;
    uint64_t sum = 0;
    for (size_t i = 0; i < BRIEF_CONTEXTS; i++)
        sum += weight_of(&brief->contexts[i]);
    for (struct brief_context *one = brief->contexts; one < brief->contexts + BRIEF_CONTEXTS;
         one++) {
        if (!weight_of(one))
            continue;
        one->entry->ticks.blocked += scaled(missing, one->blocked, sum);
        one->entry->ticks.preempted += scaled(missing, one->preempted, sum);
        one->blocked -= (one->blocked + FADING - 1) / FADING;
        one->preempted -= (one->preempted + FADING - 1) / FADING;
    }
    waits_ask_for_switches(lane->state);
    brief->gaps_left = GAPS_ASKED;
    lane->long_gap = ticks_of(SHORT_GAP_NS);
}
