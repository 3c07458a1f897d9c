#include "tools/phprof/sampler/events.h"

#include "lib/base/files.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Not round, so that no timer of the program keeps in step. */
static const uint64_t periods_ns[RATE_NONE + 1] = {997000, 251000, 499000, 1997000};

/* An ordinary user may lock USUAL_RING for each CPU, and usually ALL_RINGS more in each process. */
enum { LEAST_RING = 128 << 10, USUAL_RING = 512 << 10, ALL_RINGS = 8 << 20, MOST_RING = 4 << 20 };
enum { FIRST_RING = USUAL_RING / 2 };
enum { LEAST_STACK = 16 << 10, MOST_STACK = 32 << 10, SAMPLES_A_RING = 64 };
enum { MOST_BESIDE_STACK = 512 }; /* the other bytes of a sample */

struct ring {
    int cpu, fd;
    size_t bytes;
    struct perf_event_mmap_page *control; /* NULL until it is mapped */
    const char *data;
    uint64_t tail, head, first_time; /* the last is of the record at `tail`, or 0 */
};

struct event_on_thread {
    int fd;                   /* -1 once it is closed */
    uint32_t following, ring; /* the first of its CPU */
    enum rate rate;
};

/* A sample starts with this, and every other record ends with it. */
struct origin {
    uint32_t pid, tid;
    uint64_t time, event;
};

static struct perf_event_attr attributes(const struct events *events, enum rate rate) {
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = rate == RATE_NONE ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = periods_ns[rate],
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID,
        .sample_id_all = true,
        .exclude_kernel = !events->samples_kernel,
        .use_clockid = true,
        .clockid = CLOCK_REALTIME,
    };
    if (rate != RATE_NONE) {
        attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr.sample_regs_user = SAMPLED_REGISTERS;
        attr.sample_stack_user = rate == RATE_FIRST ? LEAST_STACK : events->stack_bytes;
    }
    return attr;
}

static int open_event(struct perf_event_attr attr, pid_t tid, int cpu) {
    return (int)syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool can_open(const struct events *events) {
    int fd = open_event(attributes(events, RATE_NONE), 0, -1);
    return fd >= 0 && !close(fd);
}

/* A ring belongs to an idle event on this process, so it does not depend on any thread's life. */
static bool add_ring(struct events *events, int cpu, size_t bytes) {
    struct perf_event_attr attr = attributes(events, RATE_NONE);
    attr.disabled = attr.watermark = true;
    attr.wakeup_watermark = bytes / 4;
    struct ring ring = {cpu, open_event(attr, 0, cpu), .bytes = bytes};
    if (ring.fd < 0)
        return errno == ENODEV; /* the CPU is offline */
    size_t page = getpagesize();
    char *memory = mmap(NULL, page + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, 0);
    if (memory == MAP_FAILED) {
        close(ring.fd);
        return false;
    }
    ring.control = (void *)memory;
    ring.data = memory + page;
    ARRAY_PUSH(events->rings, ring);
    return !epoll_ctl(events->poller, EPOLL_CTL_ADD, ring.fd, &(struct epoll_event){EPOLLIN, {0}});
}

static bool add_all_rings(struct events *events, size_t bytes) {
    int cpu = 0, cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
    while (cpu < cpus && add_ring(events, cpu, bytes))
        cpu++;
    if (cpu == cpus)
        return true;
    while (events->rings.count > events->cpus) {
        const struct ring *ring = &events->rings.items[--events->rings.count];
        munmap(ring->control, getpagesize() + bytes);
        file_close(ring->fd);
    }
    return false;
}

static bool add_largest_rings(struct events *events, size_t most, size_t least) {
    size_t bytes = most;
    while (bytes >= least && !add_all_rings(events, bytes))
        bytes /= 2;
    return bytes >= least;
}

/* Raises the limit on locked memory, if it may. */
static size_t full_ring_bytes(void) {
    struct rlimit locked = {ALL_RINGS, ALL_RINGS};
    if (setrlimit(RLIMIT_MEMLOCK, &locked))
        getrlimit(RLIMIT_MEMLOCK, &locked);
    size_t bytes = MOST_RING, cpus = sysconf(_SC_NPROCESSORS_CONF);
    while (bytes > USUAL_RING && bytes * cpus > locked.rlim_cur)
        bytes /= 2;
    return bytes;
}

bool events_begin(struct events *events) {
    size_t full = full_ring_bytes();
    *events =
        (struct events){.samples_kernel = true,
                        .stack_bytes = MIN(MAX(full / SAMPLES_A_RING, LEAST_STACK), MOST_STACK),
                        .poller = epoll_create1(EPOLL_CLOEXEC),
                        .unwrapped = mem_resize(NULL, UINT16_MAX)};
    events->samples_kernel = can_open(events);
    if (!events->samples_kernel && !can_open(events))
        return false;
    if (!add_largest_rings(events, full > USUAL_RING ? FIRST_RING : full, LEAST_RING))
        errno = errno == EPERM || errno == ENOMEM ? ENOBUFS : errno;
    events->cpus = events->rings.count;
    return events->cpus;
}

static bool is_for_first_ring(enum rate rate) {
    return rate == RATE_FIRST || rate == RATE_NONE;
}

static bool give_ring(const struct events *events, const struct event_on_thread *event) {
    bool has_larger = events->rings.count == 2 * events->cpus && !is_for_first_ring(event->rate);
    const struct ring *ring = &events->rings.items[event->ring + (has_larger ? events->cpus : 0)];
    return !ioctl(event->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd);
}

/* An event keeps the ring that it is given, since the kernel is slow to change it. */
static bool add_event(struct events *events, pid_t tid, uint32_t ring, enum rate rate) {
    struct perf_event_attr attr = attributes(events, rate);
    bool is_in_use = rate == RATE_NONE || rate == events->rate;
    bool is_first = events->rate == RATE_FIRST;
    attr.inherit = true;
    attr.disabled = is_first || !is_in_use;
    attr.enable_on_exec = is_first && is_in_use;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = rate == RATE_NONE;
    struct event_on_thread event = {open_event(attr, tid, events->rings.items[ring].cpu),
                                    events->followings, ring, rate};
    uint64_t id;
    if (event.fd < 0)
        return false;
    ARRAY_PUSH(events->all, event);
    if (ioctl(event.fd, PERF_EVENT_IOC_ID, &id))
        return false;
    map_put(&events->by_id, id, events->all.count);
    return (is_first && !is_in_use) || give_ring(events, &event);
}

static void close_event(struct event_on_thread *event) {
    if (event->fd >= 0)
        file_close(event->fd);
    event->fd = -1;
}

void events_drop(struct events *events, uint32_t following) {
    ARRAY_EACH (event, events->all)
        if (event->following == following) {
            close_event(event);
            event->following = 0;
        }
}

void events_close(struct events *events) {
    ARRAY_EACH (event, events->all)
        close_event(event);
}

/* The fastest come last, so a thread that is sampled at the start has inherited the others too. */
static bool add_events(struct events *events, pid_t tid) {
    for (int rate = RATE_NONE; rate >= MIN((int)events->rate, RATE_FAST); rate--)
        for (uint32_t ring = 0; ring < events->cpus; ring++)
            if (!add_event(events, tid, ring, rate))
                return false;
    int spare = dup(events->poller); /* one must be left for reading and saving files */
    return spare >= 0 && !close(spare);
}

uint32_t events_follow(struct events *events, pid_t tid) {
    events->followings++;
    if (add_events(events, tid))
        return events->followings;
    events_drop(events, events->followings);
    return 0;
}

static void tell_events(const struct events *events, enum rate rate, unsigned long request) {
    ARRAY_EACH (event, events->all)
        if (event->rate == rate && event->fd >= 0)
            ioctl(event->fd, request, 0);
}

/* A thread that is just being made can miss an order, and then gets the repetition. */
void events_set_rate(struct events *events, enum rate rate, bool for_good) {
    for (int time = 0; time < 2 && rate != events->rate; time++) {
        tell_events(events, events->rate, PERF_EVENT_IOC_DISABLE);
        tell_events(events, rate, PERF_EVENT_IOC_ENABLE);
    }
    events->rate = rate;
    ARRAY_EACH (event, events->all)
        if (for_good && event->rate < rate)
            close_event(event);
}

void events_grow(struct events *events, enum rate rate) {
    add_largest_rings(events, full_ring_bytes(), 2 * events->rings.items->bytes);
    ARRAY_EACH (event, events->all)
        if (!is_for_first_ring(event->rate))
            give_ring(events, event);
    events_set_rate(events, rate, true);
}

static uint64_t head_of(const struct ring *ring) {
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

double events_backlog(const struct events *events) {
    double most = 0;
    ARRAY_EACH (ring, events->rings)
        most = MAX(most, (double)(head_of(ring) - ring->tail) / (double)ring->bytes);
    return most;
}

/* Records are made of whole words, so no word wraps around. */
static const void *in_ring(const struct ring *ring, size_t offset) {
    return ring->data + ((ring->tail + offset) & (ring->bytes - 1));
}

static size_t origin_offset(const struct perf_event_header *header) {
    return header->type == PERF_RECORD_SAMPLE ? sizeof *header
                                              : header->size - sizeof(struct origin);
}

static bool has_record(struct ring *ring) {
    if (ring->tail == ring->head && (ring->head = head_of(ring)) == ring->tail)
        return false;
    if (!ring->first_time)
        ring->first_time = *(const uint64_t *)in_ring(ring, origin_offset(in_ring(ring, 0)) +
                                                                offsetof(struct origin, time));
    return true;
}

static void release_record(struct events *events) {
    struct ring *ring = events->held;
    if (!ring)
        return;
    size_t room = ring->bytes - (head_of(ring) - ring->tail);
    events->was_full |= room < events->stack_bytes + MOST_BESIDE_STACK;
    ring->tail += ((const struct perf_event_header *)in_ring(ring, 0))->size;
    ring->first_time = 0;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
    events->held = NULL;
}

static const struct perf_event_header *in_one_piece(struct events *events) {
    const struct perf_event_header *header = in_ring(events->held, 0);
    size_t before_end = events->held->data + events->held->bytes - (const char *)header;
    if (header->size <= before_end)
        return header;
    memcpy(mempcpy(events->unwrapped, header, before_end), events->held->data,
           header->size - before_end);
    return (const void *)events->unwrapped;
}

/* The registers' kind, the registers, the room for the stack, the stack, and how much it holds. */
static void read_sample(const uint64_t *words, struct sample *sample) {
    uint64_t kind = *words++;
    sample->has_registers = kind != PERF_SAMPLE_REGS_ABI_NONE;
    for (unsigned i = 0; sample->has_registers && i < REGISTER_COUNT; i++)
        sample->registers[sampled_register(i)] = *words++;
    uint64_t room = *words++;
    sample->stack = (const char *)words;
    sample->stack_size = room && kind == PERF_SAMPLE_REGS_ABI_64 ? words[room / sizeof *words] : 0;
}

/* perf_event_open(2) has the layouts. */
static void read_body(const struct perf_event_header *header, struct record *record) {
    const uint64_t *words = (const void *)(header + 1);
    const uint32_t *halves = (const void *)words;
    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        record->sample.in_kernel =
            (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
        return read_sample(words + sizeof(struct origin) / sizeof *words, &record->sample);
    case PERF_RECORD_MMAP2:
        record->code = (struct mapped_code){words[1], words[1] + words[2], words[3], words[5],
                                            (const char *)(words + 8)};
        return;
    case PERF_RECORD_FORK:
        record->child.pid = (pid_t)halves[0];
        record->child.tid = (pid_t)halves[2];
        return;
    case PERF_RECORD_COMM: /* one thread may name another */
        record->tid = (pid_t)halves[1];
        record->name.text = (const char *)(words + 1);
        record->name.by_exec = header->misc & PERF_RECORD_MISC_COMM_EXEC;
        return;
    case PERF_RECORD_LOST:
        record->lost = words[1];
    }
}

static void read_record(struct events *events, struct record *record) {
    const struct perf_event_header *header = in_one_piece(events);
    const struct origin *origin = (const void *)((const char *)header + origin_offset(header));
    uint64_t place = map_get(&events->by_id, origin->event);
    struct event_on_thread event =
        place ? events->all.items[place - 1] : (struct event_on_thread){0};
    *record = (struct record){.type = header->type,
                              .pid = (pid_t)origin->pid,
                              .tid = (pid_t)origin->tid,
                              .time = origin->time,
                              .following = event.following,
                              .sample.weight_ns = periods_ns[event.rate]};
    read_body(header, record);
}

bool events_next(struct events *events, uint64_t until, struct record *record) {
    enum { CLOCK_WAS_SET_BACK_NS = 1000000000 };
    release_record(events);
    ARRAY_EACH (ring, events->rings)
        if (has_record(ring) && ring->first_time - until - 1 >= CLOCK_WAS_SET_BACK_NS &&
            (!events->held || ring->first_time < events->held->first_time))
            events->held = ring;
    if (events->held)
        read_record(events, record);
    return events->held;
}
