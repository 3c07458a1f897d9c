/* Gives each thread a lane. Memory must not follow the number of threads that have ended. */
#include "cpu.h"
#include "lib/base/files.h"
#include "lib/base/glibc.h"
#include "shim/modules/entries.h"
#include "shim/record/cache.h"
#include "shim/record/counters.h"
#include "shim/record/internal.h"
#include "shim/runtime/gate.h"
#include "shim/runtime/guard.h"
#include "shim/storage/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LANES_KEPT_APART = 64, /* so that the threads view can tell this many ended threads apart */
    LANES_TRIED = 4,       /* lanes that each new thread checks for one that has ended */
    FIRST_FRAMES = 16,
};

static pthread_key_t ending_key;
static bool has_ending_key;
static struct pool {
    uint32_t generation;
    ARRAY(struct lane *) lanes;
    size_t next;
} pool;

/* The counts' share of small tables would not hold a thousand functions with their names. */
static size_t room_for(enum need need) {
    enum { LEAST_FOR_COUNTS = 256 << 10 };
    size_t room = storage_room();
    return MIN(room / 16, (room - MIN(room / 2, LEAST_FOR_COUNTS)) / FOR_LANES) * need;
}

static void *take(size_t size, enum need need) {
    if (wiped.tables->used + size <= room_for(need))
        return storage_take(size, need == FOR_LANES);
    if (need != FOR_SPEED)
        storage_note_full();
    return NULL;
}

void *lane_take(struct lane *lane, size_t size, enum need need) {
    enum { USUAL_SIZE = 16 << 10 }; /* after a larger request fails, smaller ones may still fit */
    /* After a fork in a signal handler, the interrupted event still has its parent's lane. */
    if (lane->tables != wiped.tables || !lane_may_take(lane, need))
        return NULL;
    void *bytes = take(size, need);
    if (!bytes && size <= USUAL_SIZE)
        lane->state->lanes.refused = need;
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
        lane->state->lanes.frames_full = true;
}

bool lane_has_frame_room(struct lane *lane) {
    if (lane->top == lane->last && !lane->state->lanes.frames_full)
        lane_upkeep(lane, grow_frames, lane);
    return lane->top != lane->last;
}

static struct lane *make_lane(struct lane *owner) {
    struct tables_header *tables = wiped.tables;
    struct lane *lane = take(sizeof *lane, FOR_LANES);
    if (!lane)
        return NULL;
    lane->tables = tables;
    lane->state = mem_zeroed(1, sizeof *lane->state);
    lane->extension = mem_zeroed(1, recorder.options.extension_size);
    lane->state->edges.unloads = modules_unloaded;
    cache_rebuild(lane);
    counters_forget_hooks(lane);
    lane->pending = ref_of(tables, &lane->nowhere);
    lane->long_gap = lane->ask_by = UINT64_MAX;
    lane->resets = tables->control.resets;
    table_ref root = root_for(lane, 0);
    if (!root || !move_frames(lane, FIRST_FRAMES, FOR_LANES))
        return NULL;
    *lane->bottom = (struct frame){.stack_pointer = UINTPTR_MAX, .context = root};
    if (recorder.options.timeline) {
        lane->timeline_size = recorder.options.timeline + 1;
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
    if (lane->state->lanes.holds_mutex)
        return __atomic_load_n(&lane->state->lanes.mutex.__data.__lock, __ATOMIC_ACQUIRE) &
               FUTEX_OWNER_DIED;
    return lane->tid == own_tid ||
           gate_syscall(SYS_tgkill, lane->tables->pid, lane->tid, 0, 0) == -ESRCH;
}

/* The kernel marks a robust mutex when its owner ends, and taking one needs no system call. */
static void hold_mutex(struct lane_state *state) {
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    state->lanes.holds_mutex = !pthread_mutex_init(&state->lanes.mutex, &robust) &&
                               !pthread_mutex_lock(&state->lanes.mutex);
}

/* Needs no system call: the kernel's ABI builds a thread's CPU clock id from its thread id. */
static uint32_t thread_id_from_libc(pthread_t thread) {
    enum { CLOCK_KIND_BITS = 3 };
    clockid_t clock = 0;
    pthread_getcpuclockid(thread, &clock);
    return ~(uint32_t)clock >> CLOCK_KIND_BITS;
}

static struct lane *ended_lane(uint32_t own_tid) {
    const struct tables_header *tables = wiped.tables;
    bool roomy = !tables->shortages && tables->used < storage_room() / 4;
    if (roomy && recorder.keeps_threads_apart)
        return NULL;
    size_t kept = roomy ? LANES_KEPT_APART : 0, count = pool.lanes.count;
    for (size_t tried = 0; kept + tried < count && (tried < LANES_TRIED || tables->shortages);
         tried++) {
        struct lane *lane = pool.lanes.items[kept + pool.next++ % (count - kept)];
        if (has_ended(lane, own_tid))
            return lane;
    }
    return NULL;
}

static void take_over(struct lane *lane, uint32_t tid) {
    frames_close_all(lane, 0);
    recorder.options.thread_ended(lane, lane->last_event);
    lane->tid = tid;
    lane->threads++;
    lane->state->directives.ticket = 0;
    lane->state->directives.paused = false;
    lane->last_event = lane->timeline_lag = lane->switched_at = lane->stopped_at = 0;
    lane->state->fibers.left = 0;
    waits_begin(lane);
    /* glibc puts a thread's variables at the top of its stack, and the kernel AT_RANDOM's bytes. */
    lane->state->repair.stack_top =
        tid == lane->tables->pid ? getauxval(AT_RANDOM) : (uintptr_t)&self;
}

/* A pool keeps a name only if all its threads had it. */
static void set_name(struct lane *lane, const char *name) {
    if (lane->threads <= 1)
        memcpy(lane->name, name, sizeof lane->name);
    else if (strncmp(lane->name, name, sizeof lane->name) != 0)
        *lane->name = 0;
}

static void record_name(void *argument) {
    struct lane *lane = argument;
    char name[sizeof lane->name] = "";
    struct buffer line = {0};
    if (lane->tid == (uint32_t)gettid()) {
        if (!gate_syscall(SYS_prctl, PR_GET_NAME, (long)name, 0, 0))
            set_name(lane, name);
    } else if (file_read(path_printf("/proc/self/task/%u/comm", lane->tid).text, sizeof name,
                         &line) &&
               line.size) {
        set_name(lane, memcpy(name, line.bytes, line.size - 1));
    }
    buffer_free(&line);
}

static struct lane *thread_lane(void) {
    pid_t answer = gettid();
    bool in_sandbox = answer < 0;
    uint32_t tid = in_sandbox ? thread_id_from_libc(pthread_self()) : (uint32_t)answer;
    if (pool.generation != tables_generation)
        pool = (struct pool){.generation = tables_generation};
    /* A child of vfork borrows its parent's thread, which will outlast it. */
    bool borrowed = !in_sandbox && !storage_is_own();
    struct lane *lane = borrowed ? NULL : ended_lane(tid);
    if (!lane) {
        lane = make_lane(NULL);
        if (!lane)
            return NULL;
        if (!borrowed)
            ARRAY_PUSH(pool.lanes, lane);
    }
    take_over(lane, tid);
    if (in_sandbox)
        hold_mutex(lane->state);
    if (lane->threads == 1) /* else its name is judged once it has had time to choose one */
        record_name(lane);
    if (has_ending_key)
        pthread_setspecific(ending_key, &self);
    return lane;
}

struct lane *lane_attach(struct lane *interrupted) {
    if (!interrupted)
        return thread_lane();
    if (!interrupted->state->lanes.inner)
        interrupted->state->lanes.inner = make_lane(interrupted);
    if (interrupted->state->lanes.inner)
        take_over(interrupted->state->lanes.inner, interrupted->tid);
    return interrupted->state->lanes.inner;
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
    recorder.options.thread_ended(lane, lane_now(lane));
    guarded(record_name, lane);
    turn_release(turn);
}

void lanes_start(void) {
    enum { KEYS_WITHOUT_MALLOC = 32 };
    has_ending_key = has_ending_key || (!pthread_key_create(&ending_key, end_thread) &&
                                        ending_key < KEYS_WITHOUT_MALLOC);
}

static bool has_lanes(void) {
    return wiped.tables && pool.generation == tables_generation;
}

void lanes_record_names(void) {
    for (size_t i = 0; has_lanes() && i < pool.lanes.count; i++)
        record_name(pool.lanes.items[i]);
}

/* Backwards, since threads are usually named when they are new. */
void lanes_record_name_of(pthread_t thread) {
    uint32_t tid = thread_id_from_libc(thread);
    for (size_t i = has_lanes() ? pool.lanes.count : 0; i--;)
        if (pool.lanes.items[i]->tid == tid)
            return record_name(pool.lanes.items[i]);
}
