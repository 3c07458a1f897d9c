#include "shim/storage/storage.h"

#include "collector/runs/image_file.h"
#include "collector/runs/run_folder.h"
#include "collector/runs/segment.h"
#include "collector/runs/spool.h"
#include "collector/runs/tables_file.h"
#include "collector/tables/control.h"
#include "lib/base/files.h"
#include "lib/base/glibc.h"
#include "shim/runtime/descriptors.h"
#include "shim/runtime/gate.h"
#include "shim/storage/records.h"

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
    LEAST_IN_FILE = 1 << 20,
    /* Processes that grow at the same moment can each overstep by this much. */
    MOST_UNCHECKED = 64 << 10,
    ADDRESS_SPACE_SHARE = 8,
};

/* Above the heap by more than it will grow, and far below where the kernel places mappings, there
 * is room to grow in place without holding address space that `ulimit -v` would count. */
#define DISTANCE_FROM_HEAP (256ULL << 30)

enum home { HOME_PRIVATE, HOME_TMPFS, HOME_DISK };

static struct {
    struct tables_header *tables;
    size_t reserved, mapped, room; /* each at most the next */
    size_t segment_start;          /* 0 while none is mapped */
    enum shortage bound;           /* what sets the room */
    enum home home;
    struct tmpfs_use tmpfs; /* as last seen: a chroot hides it */
    bool starved;
    bool is_shared; /* they are the parent's */
    uint64_t cap;
    struct run run;
    char *hint;
    struct buffer stem, path;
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
    storage.room = whole_pages(MIN(MAX(storage.cap, LEAST_ROOM), TABLES_MAX_BYTES));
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

static void populate(size_t size) {
    char *base = (char *)storage.tables;
    if (storage.reserved < size &&
        !madvise(base + storage.reserved, size - storage.reserved, MADV_POPULATE_WRITE))
        storage.reserved = size;
    while (storage.reserved < size && reserve_page(base + storage.reserved))
        storage.reserved += getpagesize();
}

static bool tmpfs_has_room(size_t more, bool even_if_crowded) {
    struct tmpfs_use now = tmpfs_measure();
    if (now.size == storage.tmpfs.size)
        storage.tmpfs = now;
    return even_if_crowded ? tmpfs_admits_tables(storage.tmpfs, more)
                           : !tmpfs_is_crowded(storage.tmpfs, more);
}

/* A file on disk is no longer than its contents, since the program may copy it. */
static bool lengthen_file(size_t size) {
    return size <= limit_of(RLIMIT_FSIZE) &&
           file_identity(storage.path.bytes) == storage.tables->file_identity &&
           !truncate(storage.path.bytes, (off_t)size);
}

/* Children that share the tables grow them too, so all must agree on where the file ends. */
static bool publish_file_end(void) {
    struct spill seen = storage.tables->spill, wanted = {storage.reserved / SPILL_UNIT, 0};
    while (!seen.segment && seen.file_units < wanted.file_units &&
           !__atomic_compare_exchange(&storage.tables->spill, &seen, &wanted, false,
                                      __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    return !seen.segment;
}

static void grow_file(size_t size, bool even_if_crowded) {
    if (storage.home == HOME_DISK && (storage.tables->spill.segment || !lengthen_file(size)))
        return;
    for (size_t before = 0; before < storage.reserved && storage.reserved < size;) {
        before = storage.reserved;
        if (storage.home == HOME_TMPFS && !tmpfs_has_room(size - before, even_if_crowded))
            return;
        populate(MIN(size, whole_pages(before + MOST_UNCHECKED)));
        storage.tmpfs.used += storage.reserved - before;
        if (!publish_file_end())
            storage.reserved = before;
    }
}

static void add_segment(struct tables_header *tables) {
    struct spill seen = tables->spill, wanted = seen;
    if (seen.segment)
        return;
    const char *tmpfs_path = storage.home == HOME_TMPFS ? storage.path.bytes : "";
    wanted.segment = segment_make(tables, tables->room, tmpfs_path);
    while (wanted.segment && !__atomic_compare_exchange(&tables->spill, &seen, &wanted, false,
                                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
        wanted.file_units = seen.file_units;
        if (seen.segment) {
            segment_remove(tables, wanted.segment);
            return;
        }
    }
}

static bool enter_segment(void) {
    add_segment(storage.tables);
    struct spill spill = storage.tables->spill;
    if (!spill.segment)
        return false;
    if (spill_start(spill) >= storage.mapped) {
        storage.reserved = storage.mapped;
    } else if (segment_map(storage.tables, storage.mapped, true)) {
        storage.reserved = storage.segment_start = spill_start(spill);
    }
    return true;
}

/* Reserves as many of the first `size` bytes as it can. */
static void reserve(size_t size) {
    size_t last = storage.segment_start;
    if (size > storage.mapped &&
        mremap((char *)storage.tables + last, storage.mapped - last, size - last, 0) != MAP_FAILED)
        storage.mapped = size;
    size = MIN(size, storage.mapped);
    if (storage.home != HOME_PRIVATE && !storage.segment_start) {
        grow_file(size, false);
        if (storage.reserved < size && !enter_segment())
            grow_file(size, true);
    }
    if (storage.home == HOME_PRIVATE || storage.segment_start)
        populate(size);
}

/* The unused end of the header need not be in the file. */
static size_t header_bytes(const struct tables_header *header) {
    return offsetof(struct tables_header, run) + strlen(header->run) + 1;
}

static bool begin_tables(const struct tables_header *header, size_t size) {
    populate(whole_pages(header_bytes(header)));
    if (storage.reserved < header_bytes(header))
        return false;
    memcpy(storage.tables, header, header_bytes(header));
    storage.tables->room = storage.room;
    publish_file_end();
    reserve(size);
    if (storage.reserved < size)
        segment_remove(storage.tables, storage.tables->spill.segment);
    return storage.reserved >= size;
}

static bool map_tables(int fd, const struct tables_header *header) {
    int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
    size_t first = whole_pages(sizeof *header + LEAST_STEP);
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
    storage.reserved = storage.segment_start = 0;
    if (!begin_tables(header, first)) {
        munmap(base, storage.mapped);
        storage.tables = NULL;
    }
    return storage.tables;
}

/* A quarter of a disk's free space stays with the program. A file on tmpfs has its full length from
 * the start, since no descriptor is kept and the path may pass out of reach. */
static bool map_new_file(const void *argument) {
    struct tables_header *header = (struct tables_header *)argument;
    int fd = open(storage.path.bytes, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return false;
    tables_file_hold(fd);
    reset_room();
    size_t least = MIN(LEAST_IN_FILE, storage.room);
    struct statfs system;
    if (storage.home == HOME_DISK && !fstatfs(fd, &system) && system.f_blocks)
        bound_room(system.f_bavail / 4 * 3 * system.f_bsize);
    bound_room(limit_of(RLIMIT_FSIZE));
    header->file_identity = descriptor_identity(fd);
    header->file_size = storage.home == HOME_TMPFS ? storage.room : 0;
    off_t length = (off_t)MAX(header->file_size, whole_pages(header_bytes(header)));
    bool mapped = storage.room >= least && !ftruncate(fd, length) && map_tables(fd, header);
    close(fd);
    if (!mapped)
        unlink(storage.path.bytes);
    errno = ENOSPC;
    return mapped;
}

static bool with_descriptor(bool (*job)(const void *), const void *argument) {
    return job(argument) || (errno == EMFILE && with_spare_descriptor(job, argument));
}

static bool open_file(enum home home, struct tables_header *header) {
    struct path path = home == HOME_TMPFS
                           ? tables_path_on_tmpfs(storage.stem.bytes)
                           : tables_path_on_disk(storage.run.folder, storage.stem.bytes);
    storage.home = home;
    buffer_clear(&storage.path);
    buffer_add_text(&storage.path, path.text);
    return with_descriptor(map_new_file, header);
}

/* Without a segment to go on in, a small tmpfs is the second choice. */
static void open_somewhere(struct tables_header *header) {
    reset_room();
    storage.tmpfs = tmpfs_measure();
    bool may_use_tmpfs = tmpfs_admits_tables(storage.tmpfs, whole_pages(header_bytes(header)));
    bool prefers_tmpfs =
        may_use_tmpfs && (!tmpfs_is_crowded(storage.tmpfs, storage.room) || segments_available());
    if ((prefers_tmpfs && open_file(HOME_TMPFS, header)) ||
        (storage.run.identity && open_file(HOME_DISK, header)) ||
        (may_use_tmpfs && !prefers_tmpfs && open_file(HOME_TMPFS, header)))
        return;
    storage.home = HOME_PRIVATE;
    reset_room();
    map_tables(-1, header);
}

static bool announce(const void *stem) {
    return image_announce(profile_path(storage.run.folder, stem).text);
}

struct tables_header *storage_open(struct tables_header *header, struct run run, uint64_t cap) {
    header->version = TABLES_VERSION;
    header->used = roundup(sizeof *header, CACHE_LINE);
    storage.run = run;
    storage.cap = cap;
    storage.is_shared = false;
    tables_generation++;
    if (!storage.hint)
        storage.hint = (char *)roundup(syscall(SYS_brk, 0) + DISTANCE_FROM_HEAP, 1 << 20);

    storage.starved = false;
    buffer_clear(&storage.stem);
    stem_add(&storage.stem, header);
    open_somewhere(header);
    /* Without this file, readers still find tables on tmpfs by their header. */
    bool is_announced = storage.run.identity && with_descriptor(announce, storage.stem.bytes);
    /* Else nothing would show that this process was there, if it is killed. */
    if (!is_announced && storage.home == HOME_PRIVATE && storage.run.identity)
        spool_write(storage.run.identity, storage.stem.bytes, &(struct buffer){0}, false);
    if (storage.tables)
        storage.tables->is_announced = is_announced;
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

/* Children that share the tables take from them too. */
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

void storage_note_full(void) {
    refuse(storage.bound);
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

const char *storage_path(void) {
    return storage.home == HOME_PRIVATE ? NULL : storage.path.bytes;
}

static __thread struct copy {
    void *bytes; /* or NULL */
    size_t size;
} copy;

void storage_make_copy(void *unused) {
    (void)unused;
    if (copy.bytes || !storage.tables)
        return;
    void *bytes =
        mmap(NULL, storage.reserved, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes != MAP_FAILED)
        copy = (struct copy){memcpy(bytes, storage.tables, storage_size()), storage.reserved};
}

void storage_drop_copy(void *unused) {
    (void)unused;
    if (copy.bytes)
        munmap(copy.bytes, copy.size);
    copy.bytes = NULL;
}

static void replace_with_copy(void) {
    storage_make_copy(NULL);
    if (!copy.bytes)
        return;
    mremap(copy.bytes, copy.size, copy.size, MREMAP_MAYMOVE | MREMAP_FIXED, storage.tables);
    if (storage.mapped > copy.size)
        munmap((char *)storage.tables + copy.size, storage.mapped - copy.size);
    copy.bytes = NULL;
}

struct tables_header *storage_tables(void) {
    return storage.tables;
}

void storage_share_with_parent(void) {
    __atomic_add_fetch(&storage.tables->sharing_children, 1, __ATOMIC_RELAXED);
    storage.is_shared = true;
    tables_generation++;
    control_alert(storage.tables);
}

bool storage_is_own(void) {
    long pid = gate_syscall(SYS_getpid, 0, 0, 0, 0);
    return wiped.tables && (pid < 0 ? !storage.is_shared : wiped.tables->pid == pid);
}

/* Thunks hold no turn, and go on reading the old ticket until the thread's next event. One that a
 * signal interrupted may also count. In zeros they find neither, and go to the recorder. */
static void replace_with_zeros(void) {
    int flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    (void)mmap(storage.tables, storage.reserved, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (storage.mapped > storage.reserved)
        munmap((char *)storage.tables + storage.reserved, storage.mapped - storage.reserved);
}

void storage_leave(bool in_use) {
    if (!storage.tables)
        return;
    (in_use ? replace_with_copy : replace_with_zeros)();
    storage.hint += storage.mapped;
    storage.tables = NULL;
}
