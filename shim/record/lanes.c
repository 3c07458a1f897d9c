/* Gives each thread a lane. Memory must not follow the number of threads that have ended. */
#include "lib/base/files.h"
#include "collector/tables/clock.h"
#include "cpu.h"
#include "shim/marks/marks.h"
#include "shim/process/process.h"
#include "shim/record/cache.h"
#include "shim/record/general_path.h"
#include "shim/record/guard.h"
#include "shim/run/run.h"
#include "shim/run/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LANES_KEPT_APART = 64, /* so that the threads view can tell this many ended threads apart */
    PROBES = 4, /* lanes tried for each new thread; at most 1 in this many then lie idle */
    CALLS_BETWEEN_DECISIONS = 32,
    FIRST_FRAMES = 16,

};

static pthread_key_t ending_key;
static bool has_ending_key;
static struct pool {
    uint32_t generation;
    ARRAY(struct lane *) lanes;
    size_t next;
} pool;

void *lane_take(struct lane *lane, size_t size, enum need need) {
    enum { USUAL_SIZE = 16 << 10 }; /* that a larger request fails says little about the next */
    struct tables_header *tables = lane->tables;
    /* After a fork in a signal handler, the interrupted event still has its parent's lane. */
    if (tables != wiped.tables || !lane_may_take(lane, need))
        return NULL;
    bool fits = tables->used + size <= storage_room() / 16 * need;
    void *bytes = fits ? storage_take(size, need == FOR_LANES) : NULL;
    if (!bytes && size <= USUAL_SIZE)
        lane->state->refused = need;
    if (!fits && need != FOR_SPEED)
        tables->shortages |= storage_room() < settings.max_memory ? SHORTAGE_STORAGE : SHORTAGE_CAP;
    return bytes;
}

static bool move_frames(struct lane *lane, size_t count, enum need need) {
    struct frame *frames = lane_take(lane, count * sizeof *frames, need);
    if (!frames)
        return false;
    size_t depth = (size_t)(lane->top - lane->bottom);
    if (lane->bottom)
        memcpy(frames, lane->bottom, (depth + 1) * sizeof *frames);
    lane->bottom = frames;
    lane->last = frames + count - 1;
    __atomic_store_n(&lane->top, frames + depth, __ATOMIC_RELEASE);
    return true;
}

static void grow_frames(void *argument) {
    struct lane *lane = argument;
    if (!move_frames(lane, 2 * (size_t)(lane->last - lane->bottom + 1), FOR_FIRST_TIMES))
        lane->state->frames_full = true;
}

bool lane_has_frame_room(struct lane *lane) {
    if (lane->top == lane->last && !lane->state->frames_full)
        lane_upkeep(lane, grow_frames, lane);
    return lane->top != lane->last;
}

static struct lane *make_lane(struct lane *owner) {
    struct tables_header *tables = wiped.tables;
    struct lane *lane =
        lane_take(&(struct lane){.tables = tables, .state = &(struct lane_state){0}}, sizeof *lane,
                  FOR_LANES);
    if (!lane)
        return NULL;
    lane->tables = tables;
    lane->state = mem_zeroed(1, sizeof *lane->state);
    lane->state->random = map_mix((uintptr_t)lane, wall_clock_read());
    lane->state->unloads = recorder.unloads;
    cache_rebuild(lane);
    lane->pending = ref_of(tables, &lane->nowhere);
    lane->sampling_mask = recorder.sample ? CALLS_BETWEEN_DECISIONS - 1 : UINT64_MAX;
    lane->resets = tables->control.resets;
    table_ref root = root_for(lane, 0);
    if (!root || !move_frames(lane, FIRST_FRAMES, FOR_LANES))
        return NULL;
    *lane->bottom = (struct frame){.stack_pointer = UINTPTR_MAX, .context = root};
    if (recorder.timeline) {
        lane->timeline_size = recorder.timeline + 1;
        lane->timeline = ref_of(
            tables, lane_take(lane, lane->timeline_size * sizeof(struct event_entry), FOR_TIMES));
    }
    if (owner)
        lane->owner = owner->owner ? owner->owner : ref_of(tables, owner);
    list_prepend(&tables->lanes, ref_of(tables, lane), &lane->next);
    return lane;
}

/* A thread can have events after its last destructor, so only the kernel knows when it is gone. */
static bool has_ended(const struct lane *lane, uint32_t own_tid) {
    if (lane->state->holds_mutex)
        return __atomic_load_n(&lane->state->mutex.__data.__lock, __ATOMIC_ACQUIRE) &
               FUTEX_OWNER_DIED;
    return lane->tid == own_tid ||
           optional_syscall(SYS_tgkill, lane->tables->pid, lane->tid, 0, 0) == -ESRCH;
}

/* The kernel marks a robust mutex when its owner ends, and taking one needs no system call. */
static void hold_mutex(struct lane_state *state) {
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    state->holds_mutex =
        !pthread_mutex_init(&state->mutex, &robust) && !pthread_mutex_lock(&state->mutex);
}

/* libc knows it too, and spells it in the thread's CPU clock as the kernel's ABI says. */
static uint32_t own_thread_id(void) {
    enum { CLOCK_KIND_BITS = 3 };
    clockid_t clock = 0;
    if (!recorder.sandboxed)
        return (uint32_t)gettid();
    pthread_getcpuclockid(pthread_self(), &clock);
    return ~(uint32_t)clock >> CLOCK_KIND_BITS;
}

static struct lane *ended_lane(uint32_t own_tid) {
    const struct tables_header *tables = wiped.tables;
    bool roomy = !tables->shortages && tables->used < settings.max_memory / 4;
    if (roomy && recorder.keeps_threads_apart)
        return NULL;
    size_t kept = roomy ? LANES_KEPT_APART : 0, count = pool.lanes.count;
    for (size_t tried = 0; kept + tried < count && (tried < PROBES || tables->shortages); tried++) {
        struct lane *lane = pool.lanes.items[kept + pool.next++ % (count - kept)];
        if (has_ended(lane, own_tid))
            return lane;
    }
    return NULL;
}

static void take_over(struct lane *lane, uint32_t tid) {

    frames_close_all(lane, 0);
    timers_abandon(lane, lane->last_event);
    lane->tid = tid;
    lane->threads++;
    lane->state->ticket = 0;
    lane->state->paused = false;
    lane->last_event = lane->timeline_lag = 0;
    lane->bottom->start =
        lane->bottom->start && recorder.clock != CLOCK_CPU ? lane->bottom->start : clock_read();
    /* glibc puts a thread's variables at the top of its stack, and the kernel AT_RANDOM's bytes. */
    lane->state->stack_top = tid == lane->tables->pid ? getauxval(AT_RANDOM) : (uintptr_t)&self;
}

static void record_own_name(struct lane *lane) {
    optional_syscall(SYS_prctl, PR_GET_NAME, (long)lane->name, 0, 0);
}

static struct lane *thread_lane(void) {
    uint32_t tid = own_thread_id();
    if (pool.generation != recorder.generation)
        pool = (struct pool){.generation = recorder.generation};
    /* A child of vfork borrows its parent's thread, which will outlast it. */
    bool borrowed = !recorder.sandboxed && !process_own_tables();
    struct lane *lane = borrowed ? NULL : ended_lane(tid);
    if (!lane) {
        lane = make_lane(NULL);
        if (!lane)
            return NULL;
        if (!borrowed)
            ARRAY_PUSH(pool.lanes, lane);
    }
    take_over(lane, tid);
    if (recorder.sandboxed)
        hold_mutex(lane->state);
    record_own_name(lane);
    if (has_ending_key)
        pthread_setspecific(ending_key, &self);
    return lane;
}

struct lane *lane_attach(struct lane *interrupted) {
    if (!interrupted)
        return thread_lane();
    if (!interrupted->state->inner)
        interrupted->state->inner = make_lane(interrupted);
    if (interrupted->state->inner)
        take_over(interrupted->state->inner, interrupted->tid);
    return interrupted->state->inner;
}

/* Calls still open were left by pthread_exit or cancellation. */
static void end_thread(void *unused) {
    (void)unused;
    turns_abandon(UINTPTR_MAX);
    struct turn *turn = turn_take((uintptr_t)__builtin_dwarf_cfa());
    if (!turn)
        return;
    struct lane *lane = turn->lane;
    if (lane->top > lane->bottom)
        frames_close_all(lane, lane_now(lane));
    if (lane->state->running_timers)
        timers_abandon(lane, lane_now(lane));
    record_own_name(lane);
    turn_release(turn);
}

void lanes_start(void) {
    enum { KEYS_WITHOUT_MALLOC = 32 };
    has_ending_key =
        !pthread_key_create(&ending_key, end_thread) && ending_key < KEYS_WITHOUT_MALLOC;
}

static void record_other_name(struct lane *lane) {
    struct buffer path = {0}, line = {0};
    buffer_printf(&path, "/proc/self/task/%u/comm", lane->tid);
    if (file_read(path.bytes, sizeof lane->name, &line) && line.size) {
        line.bytes[line.size - 1] = 0;
        memcpy(lane->name, line.bytes, line.size);
    }
    buffer_free(&path);
    buffer_free(&line);
}

void lanes_record_names(void) {
    if (!wiped.tables || pool.generation != recorder.generation)
        return;
    ARRAY_EACH (lane, pool.lanes) {
        if ((*lane)->tid == (uint32_t)gettid())
            record_own_name(*lane);
        else
            record_other_name(*lane);
    }
}
