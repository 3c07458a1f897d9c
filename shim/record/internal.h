/* What only the recorder's own files see. */
#pragma once

#include "shim/record/recorder.h"

#include <pthread.h>

extern HIDDEN struct recorder {
    struct recorder_options options;
    uint64_t mode;
    bool stacks;
    bool keeps_threads_apart; /* the program resets single threads */
} recorder;

struct address_range {
    uintptr_t start, size;
};

/* The part of a lane that no reader needs. Each member belongs to the file of that name. */
struct lane_state {
    struct {
        uint64_t ticket; /* the last one obeyed */
        bool paused;
        uint64_t paused_at;
        table_ref phase;
    } directives;
    struct {
        uintptr_t stack_top;
        struct address_range signal_stack; /* if it was in use when last asked for */
        size_t pinned;      /* frames that were live when the thread last switched stacks */
        size_t unstacked;   /* open hooked calls for whose frames there was no room */
        uint64_t thrown_at; /* the last exception */
    } repair;
    struct {
        table_ref last_edge;
        struct edge *spare_edges;
        size_t spare_edge_count;
        uint32_t unloads;
        struct map contexts; /* by parent and tally; roots by phase */
        struct map parked;   /* edges whose addresses were unloaded, by what they stand for */
    } edges;
    struct {
        size_t cached, swaps_left;
    } cache;
    struct {
        table_ref last_context; /* below the collapsed frames */
        uint64_t set_aside_at;  /* on the timeline, when the frames being finished ended */
    } frames;
    struct {
        enum need refused; /* there is no more room for this, or for a lesser need */
        bool frames_full;
        bool holds_mutex;      /* in a sandbox, where only that can tell of the thread's end */
        pthread_mutex_t mutex; /* robust */
        struct lane *inner;    /* for signal handlers that interrupt this one */
    } lanes;
    struct map tallies; /* by phase and function */
    struct {
        uint64_t random, decisions;
    } sampling;
    struct scheduling {
        uint64_t checked_at, ran;
        long preemptions, sleeps;
        uint64_t waited, waited_before; /* the last preemption that was noticed */
    } preemption;
};

static inline bool lane_may_take(const struct lane *lane, enum need need) {
    return need > lane->state->lanes.refused;
}

/* turns.c. Frees the turns of events that a jump to `stack_pointer` leaves half done. */
void turns_abandon(uintptr_t stack_pointer);

/* lanes.c. The first two are for inside the guard. */
void lanes_start(void);
struct lane *lane_attach(struct lane *interrupted);
bool lane_has_frame_room(struct lane *lane);

/* counts.c */
bool has_been_only_counted(const struct arrival *arrival);

/* edges.c. Each returns 0 when there is no room. */
table_ref edge_for(struct lane *lane, const struct arrival *arrival);
table_ref edge_like(struct lane *lane, table_ref model);
table_ref root_for(struct lane *lane, table_ref phase);
void edges_forget_unloaded(struct lane *lane);

/* repair.c. The first is a system call, and empty unless the thread runs on that stack. */
struct address_range signal_stack_in_use(void);
/* Ends regions too, with no duration. An `end` of 0 is the last event. */
void frames_close_all(struct lane *lane, uint64_t end);

/* tallies.c */
void tally_add_calls(struct lane *lane, struct tally *tally, uint64_t ticks, uint64_t calls);
uint64_t tally_slow_threshold(const struct tally *tally);

/* sampling.c */
/* How many calls this one stands for, itself included; 0 if it goes untimed. */
uint32_t sample_weight(struct lane *lane, struct edge *edge);
/* For a finished call, before tally_add: adds the untimed calls that it stands for. */
void sample_finish(struct lane *lane, const struct frame *frame);

/* preemption.c. The check is cheap unless that long has passed since the last one. */
enum { SHORTEST_PREEMPTION_US = 200 };
void preemption_check(struct lane *lane);
/* How much of a finished call the thread probably spent waiting for a CPU. */
uint64_t preemption_within(struct lane *lane, const struct frame *frame);
