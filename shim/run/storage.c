#include "shim/run/storage.h"

#include "collector/base/files.h"
#include "collector/run/tables_file.h"
#include "shim/run/descriptors.h"
#include "shim/run/run.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

enum {
    LEAST_ROOM = 64 << 10,
    LEAST_STEP = 16 << 10,
    /* With less room than this, the next kind of storage keeps more. */
    LEAST_ON_TMPFS = 12 << 20,
    LEAST_ON_DISK = 1 << 20,
    ADDRESS_SPACE_SHARE = 8,
    /* So that a long run also clears away what its killed processes leave. */
    SWEEP_ONE_PID_IN = 251,
};

/* Above the heap by more than it will grow, and far below where the kernel places mappings, there
 * is room to grow in place without holding address space that `ulimit -v` would count. */
#define DISTANCE_FROM_HEAP (256ULL << 30)

static struct {
    struct tables_header *tables;
    size_t reserved, mapped, room; /* each at most the next */
    enum shortage bound;           /* what sets the room */
    bool in_file, starved, forked;
    char *hint;
    struct buffer stem;
} storage;

static size_t whole_pages(size_t size) {
    return roundup(size, (size_t)getpagesize());
}

static uint64_t limit_of(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) ? RLIM_INFINITY : limit.rlim_cur;
}

static void bound_room(uint64_t bytes) {
    if (bytes < storage.room) {
        storage.room = bytes - bytes % getpagesize();
        storage.bound = SHORTAGE_STORAGE;
    }
}

static void reset_room(void) {
    storage.room = whole_pages(MIN(MAX(settings.max_memory, LEAST_ROOM), TABLES_MAX_BYTES));
    storage.bound = SHORTAGE_CAP;
    bound_room(limit_of(RLIMIT_AS) / ADDRESS_SPACE_SHARE);
}

/* Touching a page that the file system cannot back raises SIGBUS; a system call only fails. */
static bool reserve_page(char *page) {
    if (syscall(SYS_clock_gettime, CLOCK_MONOTONIC, page))
        return false;
    memset(page, 0, sizeof(struct timespec));
    return true;
}

/* Reserves as many of the first `size` bytes as it can. */
static void reserve(size_t size) {
    char *base = (char *)storage.tables;
    if (size > storage.mapped && mremap(base, storage.mapped, size, 0) != MAP_FAILED)
        storage.mapped = size;
    size = MIN(size, storage.mapped);
    if (!madvise(base + storage.reserved, size - storage.reserved, MADV_POPULATE_WRITE))
        storage.reserved = size;
    while (storage.reserved < size && reserve_page(base + storage.reserved))
        storage.reserved += getpagesize();
}

static bool map_tables(int fd) {
    int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
    size_t first = whole_pages(sizeof *storage.tables + LEAST_STEP);
    storage.mapped = first;
    void *base = mmap(storage.hint, first, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (base != MAP_FAILED && base != storage.hint) {
        munmap(base, first);
        storage.mapped = MAX(storage.room, first);
        base = mmap(NULL, storage.mapped, PROT_READ | PROT_WRITE, flags, fd, 0);
    }
    if (base == MAP_FAILED)
        return false;
    storage.tables = base;
    storage.reserved = 0;
    reserve(first);
    if (storage.reserved < first) {
        munmap(base, storage.mapped);
        storage.tables = NULL;
    }
    return storage.tables;
}

struct place {
    const char *path;
    size_t least_room;
};

/* A quarter of the free space stays with the program, which may need that file system too. */
static bool map_new_file(const void *argument) {
    const struct place *place = argument;
    int fd = open(place->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return false;
    tables_file_hold(fd);
    reset_room();
    size_t least = MIN(place->least_room, storage.room);
    struct statfs system;
    if (!fstatfs(fd, &system) && system.f_blocks)
        bound_room(system.f_bavail / 4 * 3 * system.f_bsize);
    bound_room(limit_of(RLIMIT_FSIZE));
    bool mapped = storage.room >= least && !ftruncate(fd, (off_t)storage.room) && map_tables(fd);
    close(fd);
    if (!mapped)
        unlink(place->path);
    errno = ENOSPC;
    return mapped;
}

static bool open_file(const char *path, size_t least_room) {
    struct place place = {path, least_room};
    return map_new_file(&place) || (errno == EMFILE && with_spare_descriptor(map_new_file, &place));
}

/* Returns the target for the link in the run's folder, or NULL if the tables take its place. */
static const char *open_somewhere(const struct image_paths *paths) {
    storage.in_file = true;
    if (open_file(paths->tmpfs.bytes, LEAST_ON_TMPFS))
        return paths->tmpfs.bytes;
    if (membership.run.identity && open_file(paths->link.bytes, LEAST_ON_DISK))
        return NULL;
    storage.in_file = false;
    reset_room();
    map_tables(-1);
    return PRIVATE_TABLES;
}

struct tables_header *storage_open(void) {
    struct tables_header header = {
        .version = TABLES_VERSION,
        .used = roundup(sizeof header, CACHE_LINE),
        .forked = storage.forked,
    };
    run_describe(&header);
    if (header.pid % SWEEP_ONE_PID_IN == 0)
        run_sweep();
    if (!storage.hint)
        storage.hint = (char *)roundup(syscall(SYS_brk, 0) + DISTANCE_FROM_HEAP, 1 << 20);

    storage.starved = false;
    buffer_clear(&storage.stem);
    stem_add(&storage.stem, &header);
    struct image_paths paths = image_paths_of(membership.run.folder, storage.stem.bytes);
    const char *target = open_somewhere(&paths);
    header.file_size = storage.in_file ? storage.room : 0;
    if (storage.tables)
        *storage.tables = header;
    /* Without the link, readers still find tables on tmpfs by their header. */
    if (target && membership.run.identity)
        (void)!symlink(target, paths.link.bytes);
    image_paths_free(&paths);
    return storage.tables;
}

static bool refuse(enum shortage reason) {
    storage.tables->shortages |= reason;
    return false;
}

static bool make_room(size_t end, bool essential) {
    /* The essential eighth is reserved ahead, in case others fill the file system. */
    size_t needed = essential ? end : end + end / 7;
    if (needed > storage.room)
        return refuse(storage.bound);
    if (needed > storage.reserved && (essential || !storage.starved))
        reserve(MIN(storage.room, whole_pages(end + end / 7 + MAX(LEAST_STEP, end / 16))));
    storage.starved |= needed > storage.reserved;
    return needed <= storage.reserved || refuse(SHORTAGE_STORAGE);
}

/* Children that lodge in the tables take from them too. */
void *storage_take(size_t size, bool essential) {
    uint64_t *used = &storage.tables->used, start = *used;
    size = roundup(MIN(size, TABLES_MAX_BYTES), CACHE_LINE);
    do {
        if (!make_room(start + size, essential))
            return NULL;
    } while (!__atomic_compare_exchange_n(used, &start, start + size, true, __ATOMIC_RELEASE,
                                          __ATOMIC_RELAXED));
    return (char *)storage.tables + start;
}

size_t storage_room(void) {
    return storage.room;
}

size_t storage_size(void) {
    return MIN(storage.tables->used, storage.reserved);
}

void storage_stop_growing(size_t ahead) {
    reserve(MIN(storage.room, whole_pages(storage.reserved + ahead)));
    bound_room(storage.reserved);
}

const char *storage_stem(void) {
    return buffer_text(&storage.stem);
}

bool storage_outlives_process(void) {
    return storage.in_file;
}

static void replace_with_copy(void) {
    size_t size = storage.reserved;
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        return;
    memcpy(copy, storage.tables, storage_size());
    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, storage.tables);
    if (storage.mapped > size)
        munmap((char *)storage.tables + size, storage.mapped - size);
}

void storage_leave_parent(bool in_use) {
    storage.forked = true;
    if (storage.tables && in_use) {
        replace_with_copy();
        storage.hint += storage.mapped;
    } else if (storage.tables) {
        munmap(storage.tables, storage.mapped);
    }
    storage.tables = NULL;
}
