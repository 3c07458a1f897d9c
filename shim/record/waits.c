/* Tells running time from blocked and preempted time. A thread can be off its CPU only between two
 * events, so only a long gap needs the kernel. */
#include "shim/record/waits.h"
#include "collector/tables/clock.h"
#include "collector/tables/control.h"
#include "collector/tables/cpu_usage.h"
#include "shim/record/values.h"
#include "shim/runtime/alone.h"
#include "shim/runtime/gate.h"
#include "shim/runtime/guard.h"

#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum {
    ASK_EVERY_NS = 1000000,
    SHORTEST_WAIT_NS = 700, /* less is noise between the two clocks */
    SHORTEST_DIVIDED_NS = 1000000,
};

static uint64_t ns_of(uint64_t ticks) {
    return scaled(ticks, MS, clocks.ticks_per_ms);
}

static bool is_watched(void) {
    return clocks.kind != CLOCK_CPU && clock_is_readable();
}

/* Returns how long the thread was off its CPU since the last time, or UINT64_MAX if that is
 * unknown. A child of vfork has its parent's lane, but a clock of its own. */
static uint64_t ask_for_time_off(struct lane *lane) {
    struct schedule *known = &lane->schedule;
    uint64_t cpu_ns = cpu_clock_read(), now = wall_clock_read(), off = UINT64_MAX;
    if (cpu_ns && cpu_ns >= known->cpu_ns) {
        off = ticks_between(ticks_of(cpu_ns - known->cpu_ns), ticks_between(known->asked_at, now));
        known->cpu_ns = cpu_ns;
    }
    known->asked_at = now;
    lane->ask_by = now + ticks_of(ASK_EVERY_NS);
    return off;
}

struct switches waits_ask_for_switches(struct lane_state *state) {
    struct rusage usage;
    if (gate_syscall(SYS_getrusage, RUSAGE_THREAD, (long)&usage, 0, 0))
        return (struct switches){0};
    struct switches new = {usage.ru_nvcsw - state->waits.sleeps,
                           usage.ru_nivcsw - state->waits.preemptions};
    state->waits.sleeps = usage.ru_nvcsw;
    state->waits.preemptions = usage.ru_nivcsw;
    return new;
}

void waits_begin(struct lane *lane) {
    lane->long_gap = lane->ask_by = UINT64_MAX;
    lane->schedule.cpu_ns = lane->schedule.delay_ns = 0;
    if (!is_watched())
        return;
    lane->long_gap = ticks_of(LONG_GAP_NS);
    lane->state->brief_waits = (struct brief_waits){0};
    ask_for_time_off(lane);
    lane->state->waits.sleeps = lane->state->waits.preemptions = 0;
    struct switches before = waits_ask_for_switches(lane->state);
    lane->state->waits.undivided = (uint64_t)(before.sleeps + before.preemptions);
}

static void read_usage(void *usage) {
    usage_of_this_thread(usage);
}

/* How much of a gap with a sleep the thread was ready to run. The kernel keeps that sum in a file.
 * Opening one takes the lowest free descriptor for a moment, which other threads could notice. So
 * beside them it is read only where the thread was preempted. */
static uint64_t delay_around_sleep(struct lane *lane, struct switches switches, uint64_t waited) {
    struct lane_state *state = lane->state;
    struct thread_usage usage = {0};
    if (waited >= ticks_of(SHORTEST_DIVIDED_NS) && (switches.preemptions || thread_is_alone()))
        guarded(read_usage, &usage);
    if (!usage.cpu_ns) {
        state->waits.undivided += (uint64_t)switches.sleeps;
        return 0;
    }
    /* The wake-ups since the last reading have their share of the sum. */
    uint64_t own = (uint64_t)(switches.sleeps + switches.preemptions);
    uint64_t delay_ns = scaled(ticks_between(lane->schedule.delay_ns, usage.delay_ns), own,
                               own + state->waits.undivided);
    lane->schedule.delay_ns = usage.delay_ns;
    state->waits.undivided = 0;
    return MIN(ticks_of(delay_ns), waited);
}

/* Time that is missing without any switch went to interrupts or to the hypervisor. */
static struct waits divide(struct lane *lane, uint64_t waited) {
    struct switches switches = waits_ask_for_switches(lane->state);
    if (switches.sleeps > 0) {
        uint64_t delay = delay_around_sleep(lane, switches, waited);
        return (struct waits){.blocked = waited - delay, .preempted = delay};
    }
    if (switches.preemptions)
        lane->schedule.delay_ns += ns_of(waited);
    return (struct waits){.preempted = waited};
}

struct gap {
    uint64_t start, end;
    struct waits waits;
    uint64_t from, to; /* what is still to be charged: see control_clock */
};

static bool has_waits(const struct gap *gap) {
    return gap->waits.blocked || gap->waits.preempted || gap->waits.unknown;
}

/* Reading the CPU clock is often where the thread is preempted. That then belongs to the gap. */
static void ask_about(struct lane *lane, struct gap *gap) {
    uint64_t asked_before = lane->schedule.asked_at, off = ask_for_time_off(lane);
    if (lane->schedule.asked_at - gap->end > ticks_of(LONG_GAP_NS))
        gap->end = lane->schedule.asked_at;
    uint64_t length = gap->end - gap->start;
    if (off == UINT64_MAX) {
        gap->waits.unknown = length >= ticks_of(LONG_GAP_NS) ? length : 0;
        return;
    }
    uint64_t waited =
        off > ticks_of(SHORTEST_WAIT_NS) && length >= ticks_of(LONG_GAP_NS) ? MIN(off, length) : 0;
    if (waited)
        gap->waits = divide(lane, waited);
    lane->state->waits.total += off;
    brief_waits_explain(lane, gap->end - asked_before, off - waited);
}

static void make_entry(void *argument) {
    struct lane *lane = argument;
    struct wait_entry *entry = lane_take(lane, sizeof *entry, FOR_LANES);
    if (!entry)
        return;
    *entry = (struct wait_entry){.next = lane->waits, .context = lane->top->context};
    map_put(&lane->state->waits.entries, entry->context, (uintptr_t)entry);
    __atomic_store_n(&lane->waits, ref_of(lane->tables, entry), __ATOMIC_RELEASE);
}

struct wait_entry *waits_open_entry(struct lane *lane) {
    const struct map *entries = &lane->state->waits.entries;
    if (!map_get(entries, lane->top->context) && lane_may_take(lane, FOR_LANES))
        lane_upkeep(lane, make_entry, lane);
    struct wait_entry *entry = map_get_pointer(entries, lane->top->context);
    lane->schedule.loses_waits |= !entry;
    return entry;
}

void waits_charge(struct lane *lane, struct waits waits, uint64_t until) {
    inside_add_waits(lane, waits, until);
    values_add_waits(lane, waits);
    struct wait_entry *entry = waits_open_entry(lane);
    if (entry)
        waits_add(&entry->ticks, waits);
}

void waits_charge_until(struct lane *lane, struct gap *gap, uint64_t moment) {
    uint64_t length = gap->end - gap->start, ticks = ticks_between(gap->from, MIN(moment, gap->to));
    gap->from += ticks;
    if (!ticks || !has_waits(gap))
        return;
    struct waits part = {scaled(gap->waits.blocked, MIN(ticks, length), length),
                         scaled(gap->waits.preempted, MIN(ticks, length), length),
                         scaled(gap->waits.unknown, MIN(ticks, length), length)};
    waits_charge(lane, part, gap->end);
}

/* A pause, a reset or a change of phase can come in the middle of a gap. Each part of the gap gets
 * its share of the waits, and a pause gets nothing. */
static void charge_around_directives(struct lane *lane, struct gap *gap) {
    struct control control = lane->tables->control;
    gap->from = (lane_is_paused(lane) ? lane_now(lane) : gap->start) - lane->paused_ticks;
    gap->to = control_clock(&control, gap->end);
    if (lane->state->directives.ticket != control.ticket) {
        gap->from = MAX(gap->from, control.reset_at);
        lane_obey_in_gap(lane, gap);
    }
    waits_charge_until(lane, gap, gap->to);
}

/* Asking can take long enough for the thread to be preempted. */
static void extend_over_asking(struct lane *lane, struct gap *gap) {
    if (ticks_between(gap->end, wall_clock_read()) < ticks_of(LONG_GAP_NS))
        return;
    gap->waits.preempted += waits_leave_out(lane, gap->end);
    gap->end = lane->schedule.asked_at;
}

void waits_end_gap(struct lane *lane) {
    if (!is_watched() || (lane_is_paused(lane) && lane->tables->control.paused))
        return lane_catch_up(lane);
    struct gap gap = {.start = MAX(lane->last_event, lane->schedule.asked_at),
                      .end = wall_clock_read()};
    if (gap.end <= gap.start || (gap.end - gap.start < lane->long_gap && gap.end < lane->ask_by))
        return lane_catch_up(lane);
    if (gap.end - gap.start < ticks_of(LONG_GAP_NS) && gap.end < lane->ask_by) {
        brief_waits_learn(lane, gap.end - gap.start);
    } else {
        ask_about(lane, &gap);
        counters_age(lane, gap.end);
    }
    if (lane->timeline)
        extend_over_asking(lane, &gap);
    inside_after_gap(lane, gap.end, has_waits(&gap));
    /* On a timeline, taking this out of the calls would make the threads drift apart. */
    if (!lane->timeline)
        lane_discount(lane, gap.end);
    rationing_promote(lane, gap.end, has_waits(&gap));
    charge_around_directives(lane, &gap);
}

uint64_t waits_leave_out(struct lane *lane, uint64_t began) {
    if (!is_watched())
        return 0;
    uint64_t off = ask_for_time_off(lane),
             waited =
                 off == UINT64_MAX ? 0 : MIN(off, ticks_between(began, lane->schedule.asked_at));
    lane->schedule.delay_ns += ns_of(waited);
    lane->state->waits.total += waited;
    return waited;
}

void waits_clear(struct lane *lane) {
    for (table_ref ref = lane->waits; ref;) {
        struct wait_entry *entry = table_at(lane->tables, ref);
        entry->ticks = (struct waits){0};
        ref = entry->next;
    }
}
