/* Regions are frames among those of calls. Their edges are found by the name's address where that
 * is a literal, and otherwise by its hash. */
#include "shim/marks/marks.h"
#include "shim/marks/names.h"
#include "shim/modules/registry.h"
#include "shim/record/fast_path.h"
#include "shim/record/fibers.h"
#include "shim/record/values.h"

/* Each return must move the regions that its function left open, so their number is limited. */
enum { MOST_FRAMES = 4096 };

/* A scope is its owner plus the number of regions around it. */
#define OWNER_STEP ((size_t)1 << 40)
static size_t last_owner;

static void note_moved_region(struct lane *lane) {
    mark_misuse(lane,
                "a region ended on another thread than it began on, as across a co_await, so "
                "its times are wrong: use phprof_span_begin for work that moves",
                NULL);
}

/* The lowest frame of the innermost `count` regions, or NULL. */
static struct frame *lowest_of(const struct lane *lane, size_t count) {
    struct frame *lowest = NULL;
    for (struct frame *frame = lane->top; count && frame > lane->bottom; frame--) {
        if (frame->key & FRAME_REGION) {
            lowest = frame;
            count--;
        }
    }
    return lowest;
}

/* Closes the frames of the innermost `count` regions. Calls above them stay open. */
static void close_frames(struct lane *lane, size_t count, struct moment now, bool timed) {
    struct frame *lowest = lowest_of(lane, count);
    if (!lowest)
        return;
    const struct frame *highest = frames_set_aside(lane, lowest, now.ticks);
    for (const struct frame *frame = lowest; frame <= highest; frame++) {
        if (frame->key & FRAME_REGION)
            frame_finish(lane, frame, timed);
        else
            frame_resume(lane, frame, now.ticks);
    }
}

/* Takes the frames from the regions above the first `floor`. Later regions get frames again. */
static void drop_frames(struct lane *lane, size_t floor) {
    if (!regions.frameless)
        regions.floor = floor;
    size_t framed = regions.open - regions.floor - regions.frameless;
    close_frames(lane, framed, (struct moment){.ticks = lane_now(lane)}, false);
    regions.frameless += framed;
    /* So that the fast path does not take it for a frameless one. */
    struct frame *below = lowest_of(lane, 1);
    if (below)
        frame_add_details(lane, below);
}

struct naming {
    const char *name;
    struct arrival *arrival;
    bool may_use_address;
};

static void look_up_name(void *argument) {
    const struct naming *naming = argument;
    naming->arrival->subject = name_record(naming->name, KIND_REGION);
    if (naming->may_use_address && name_is_literal(naming->name, naming->arrival->site))
        naming->arrival->key = (uintptr_t)naming->name;
}

static struct description describe(const struct lane *lane, const struct arrival *arrival) {
    (void)lane;
    struct function_record *region = arrival->subject;
    return (struct description){region && !region->excluded ? region : NULL, .site = arrival->site};
}

static table_ref count_region(struct lane *lane, const char *name, struct arrival *arrival) {
    if (lane_is_paused(lane))
        return 0;
    frames_repair(lane, arrival);
    table_ref context = lane->top->context;
    arrival->key = (uintptr_t)name;
    if (cache_find(lane, context, arrival->key, arrival->site))
        return call_count(lane, arrival);
    arrival->key = name_key(name, KIND_REGION);
    /* Without room, an edge has no site, and a literal's address could then outlast its plugin. */
    struct naming naming = {name, arrival, !lane->tables->shortages};
    bool known = cache_find(lane, context, arrival->key, arrival->site);
    return known || lane_upkeep(lane, look_up_name, &naming) ? call_count(lane, arrival) : 0;
}

/* Only an event list needs it. A region's row has its running time anyway. */
static uint64_t event_cpu_ns(void) {
    return events_are_kept ? mark_cpu_ns() : 0;
}

/* With no `start`, the region's clock starts at the end of this function. */
static void open_region(struct lane *lane, const char *name, uintptr_t site,
                        uintptr_t stack_pointer, struct moment start) {
    struct arrival arrival = {.site_key = site,
                              .frame_key = FRAME_REGION,
                              .stack_pointer = stack_pointer,
                              .site = site,
                              .describe = describe};
    if (regions.open - regions.frameless >= MOST_FRAMES) {
        mark_misuse(lane,
                    "too many regions are open at once, as when phprof_begin lacks its "
                    "phprof_end: some are counted, but not timed",
                    NULL);
        drop_frames(lane, MOST_FRAMES / 2);
    }
    if (!regions.owner)
        regions.owner = __atomic_add_fetch(&last_owner, OWNER_STEP, __ATOMIC_RELAXED);
    regions.quick_limit = events_are_kept ? 0 : MOST_FRAMES;
    table_ref edge = count_region(lane, name, &arrival);
    uint64_t cpu_ns = start.cpu_ns ? start.cpu_ns : event_cpu_ns();
    if (!call_open(lane, &arrival, edge)) {
        drop_frames(lane, regions.open);
        regions.frameless++;
        regions.open++;
        return;
    }
    regions.open++;
    struct frame *frame = lane->top;
    if (start.ticks)
        frame->start = start.ticks + lane->upkeep_ticks - start.upkeep_ticks;
    if (events_are_kept && !(frame->key & FRAME_UNTIMED)) {
        frame_add_details(lane, frame);
        events_add_start(lane, regions.open, frame, cpu_ns);
    }
}

ALWAYS_INLINE bool innermost_is_frameless(void) {
    return regions.frameless && regions.open == regions.floor + regions.frameless;
}

/* Ends regions until `depth` are left. Returns the time of that, or zeros if no clock was read. */
static struct moment end_down_to(struct lane *lane, size_t depth, uintptr_t stack_pointer) {
    struct moment now = {0};
    for (; regions.open > depth; regions.open--) {
        bool is_frameless = innermost_is_frameless();
        if (!is_frameless && lane->top->key == (FRAME_REGION | FRAME_UNTIMED)) {
            lane->top--;
            continue;
        }
        if (!now.ticks) {
            now.ticks = lane_now(lane);
            now.cpu_ns = event_cpu_ns();
            now.upkeep_ticks = lane->upkeep_ticks;
            frames_repair(lane, &(struct arrival){.stack_pointer = stack_pointer});
        }
        events_add_end(lane, regions.open, now);
        if (is_frameless)
            regions.frameless--;
        else
            close_frames(lane, 1, now, true);
    }
    return now;
}

NEVER_INLINE void enter_generally(const char *name, uintptr_t site, uintptr_t stack_pointer,
                                  bool replaces) {
    struct turn *turn = mark_take_turn(stack_pointer);
    if (!turn)
        return;
    size_t depth = regions.open - (replaces && regions.open);
    open_region(turn->lane, name, site, stack_pointer,
                end_down_to(turn->lane, depth, stack_pointer));
    turn_release(turn);
}

NEVER_INLINE void end_all_above(size_t depth, uintptr_t stack_pointer) {
    struct turn *turn = mark_take_turn(stack_pointer);
    if (!turn)
        return;
    if (regions.open) {
        end_down_to(turn->lane, depth, stack_pointer);
    } else {
        mark_misuse(turn->lane, "phprof_end without a phprof_begin on that thread", NULL);
        if (last_owner > regions.owner || regions.owner > OWNER_STEP) /* others have regions */
            note_moved_region(turn->lane);
    }
    turn_release(turn);
}

/* A scope without an owner began while nothing was recorded. */
NEVER_INLINE void end_unusual_scope(size_t scope, uintptr_t stack_pointer) {
    size_t depth = scope % OWNER_STEP, owner = scope - depth;
    if (owner == regions.owner && regions.open > depth)
        end_all_above(depth, stack_pointer);
    struct turn *turn = owner && owner != regions.owner ? mark_take_turn(stack_pointer) : NULL;
    if (turn) {
        note_moved_region(turn->lane);
        turn_release(turn);
    }
}

ALWAYS_INLINE void end_generally(uintptr_t stack_pointer) {
    end_all_above(regions.open - 1, stack_pointer);
}

/* The fast paths call nothing but in tail position, so they save few registers. */

/* Does what fast_end would not, then begins `name` if there is a `site`, and releases the turn. */
NEVER_INLINE void finish_after_fast_end(const char *name, uintptr_t site, uint64_t ticks) {
    struct lane *lane = self.turns[0].lane;
    struct moment now = {ticks, 0, lane->upkeep_ticks};
    uintptr_t stack_pointer = self.turns[0].state;
    if (fast_must_ask_kernel(lane, ticks)) {
        fast_release(lane);
        return site ? enter_generally(name, site, stack_pointer, true)
                    : end_generally(stack_pointer);
    }
    if (!fast_end_longer(lane, lane->top, ticks))
        close_frames(lane, 1, now, true);
    regions.open--;
    if (site)
        open_region(lane, name, site, stack_pointer, now);
    turn_release(self.turns);
}

ALWAYS_INLINE bool may_open_quickly(const struct lane *lane, const struct frame *parent) {
    return LIKELY(self.turns[0].state <= parent->stack_pointer) && LIKELY(parent != lane->last) &&
           LIKELY(regions.open < regions.quick_limit);
}

/* Gives up the turn, which holds the mark's stack pointer. */
NEVER_INLINE void leave_fast_path(const char *name, uintptr_t site, bool replaces) {
    uintptr_t stack_pointer = self.turns[0].state;
    fast_release(self.turns[0].lane);
    enter_generally(name, site, stack_pointer, replaces);
}

/* Regions are always timed. With `replaces`, the top frame ends as the new one begins. */
ALWAYS_INLINE void fast_open(uint64_t mode, struct tables_header *tables, struct lane *lane,
                             table_ref ref, const char *name, uintptr_t site, bool replaces) {
    struct frame *parent = lane->top - replaces;
    struct edge *edge = table_at(tables, ref);
    if (!may_open_quickly(lane, parent))
        return leave_fast_path(name, site, replaces);
    uint64_t now = fast_clock(mode);
    if (!replaces && fast_gap_is_long(lane, now))
        return leave_fast_path(name, site, replaces);
    if (replaces && UNLIKELY(!fast_end(tables, lane, parent + 1, now)) &&
        (fast_must_ask_kernel(lane, now) || !fast_end_longer(lane, parent + 1, now)))
        return finish_after_fast_end(name, site, now);
    regions.open += !replaces;
    edge->calls++;
    struct frame *frame =
        frame_prepare(parent, FRAME_REGION, parent->stack_pointer, ref, edge->context);
    if (LIKELY(edge->short_limit) || frame_note_total(tables, frame, edge))
        frame->start = now;
    frame_publish(lane, frame);
    fast_release(lane);
}

/* The name is no literal, or another edge has its slot. */
NEVER_INLINE void enter_after_miss(const char *name, uintptr_t site, uint64_t mode, bool replaces) {
    struct lane *lane = self.turns[0].lane;
    table_ref context = (lane->top - replaces)->context;
    table_ref ref = cache_find(lane, context, name_hash(name), site);
    if (!ref)
        ref = cache_find(lane, context, (uintptr_t)name, site);
    if (!ref || (replaces && lane->top->key != FRAME_REGION)) /* upkeep may have shifted it */
        return leave_fast_path(name, site, replaces);
    fast_open(mode, lane->tables, lane, ref, name, site, replaces);
}

ALWAYS_INLINE void enter(uint64_t mode, struct tables_header *tables, const char *name,
                         uintptr_t site, bool replaces) {
    struct lane *lane = self.turns[0].lane;
    if (replaces && UNLIKELY(lane->top->key != FRAME_REGION))
        return leave_fast_path(name, site, replaces);
    table_ref context = (lane->top - replaces)->context;
    table_ref ref = cache_first(lane, context, (uintptr_t)name, site);
    if (!edge_matches(table_at(tables, ref), context, (uintptr_t)name, site))
        return enter_after_miss(name, site, mode, replaces);
    fast_open(mode, tables, lane, ref, name, site, replaces);
}

/* One step for each, so that `replaces` is a constant. */
#define DEFINE_ENTRY(step, replaces)                                                               \
    ALWAYS_INLINE void step(uint64_t mode, struct tables_header *tables, const char *name,         \
                            uintptr_t site, uintptr_t stack_pointer) {                             \
        (void)stack_pointer; /* the turn holds it */                                               \
        enter(mode, tables, name, site, replaces);                                                 \
    }                                                                                              \
    ALWAYS_INLINE void step##_generally(const char *name, uintptr_t site,                          \
                                        uintptr_t stack_pointer) {                                 \
        enter_generally(name, site, stack_pointer, replaces);                                      \
    }                                                                                              \
    DEFINE_MODES(void, step, step##_by_clock, false,                                               \
                 (const char *name, uintptr_t site, uintptr_t stack_pointer),                      \
                 (name, site, stack_pointer), stack_pointer)

DEFINE_ENTRY(begin, false)
DEFINE_ENTRY(next, true)

ALWAYS_INLINE void end(uint64_t mode, struct tables_header *tables, uintptr_t stack_pointer) {
    struct lane *lane = self.turns[0].lane;
    struct frame *frame = lane->top;
    if (UNLIKELY(frame->key != FRAME_REGION)) {
        fast_release(lane);
        return end_generally(stack_pointer);
    }
    uint64_t now = fast_clock(mode);
    if (UNLIKELY(!fast_end(tables, lane, frame, now)))
        return finish_after_fast_end(NULL, 0, now);
    regions.open--;
    fast_release(lane);
}

DEFINE_MODES(void, end, end_by_clock, false, (uintptr_t stack_pointer), (stack_pointer),
             stack_pointer)

void regions_reconsider(void) {
    regions.quick_limit = 0;
}

void region_begin(const char *name) {
    begin_in_any_mode(name, (uintptr_t)__builtin_return_address(0), MARK_STACK_POINTER());
}

void region_next(const char *name) {
    next_in_any_mode(name, (uintptr_t)__builtin_return_address(0), MARK_STACK_POINTER());
}

void region_end(void) {
    end_in_any_mode(MARK_STACK_POINTER());
}

size_t region_begin_scope(const char *name) {
    size_t depth = regions.open;
    begin_in_any_mode(name, (uintptr_t)__builtin_return_address(0), MARK_STACK_POINTER());
    return regions.owner + depth;
}

void region_label(const char *text) {
    struct turn *turn = mark_take_turn(MARK_STACK_POINTER());
    if (!turn)
        return;
    struct frame *frame = innermost_is_frameless() ? NULL : lowest_of(turn->lane, 1);
    if (!regions.open)
        mark_misuse(turn->lane, "phprof_label without an open region on that thread", NULL);
    else if (frame)
        values_label(turn->lane, frame, name_hash(text), text);
    turn_release(turn);
}

void region_end_scope(size_t scope) {
    if (LIKELY(regions.owner + regions.open == scope + 1))
        end_in_any_mode(MARK_STACK_POINTER());
    else
        end_unusual_scope(scope, MARK_STACK_POINTER());
}
