#include "collector/runs/segment.h"

#include "collector/runs/system_v.h"
#include "collector/runs/tmpfs.h"
#include "lib/base/strings.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <unistd.h>

#define LABEL_MAGIC "PHPROFSG"
enum { IDS_DIVISOR = 3 }; /* phprof makes no segment once a third of all ids are in use */

/* Says whose a segment is: its id is reused, and means another segment in another namespace. The
 * label comes after the segment's whole pages, so our segments can be told by their size. */
struct label {
    char magic[8];
    uint64_t file_identity, tmpfs_identity;
    char tmpfs_path[80];
};

bool segments_available(void) {
    struct shminfo limits;
    struct shm_info use;
    return system_v_is_allowed() && shmctl(0, IPC_INFO, (void *)&limits) >= 0 &&
           shmctl(0, SHM_INFO, (void *)&use) >= 0 &&
           (uint64_t)use.used_ids < limits.shmmni / IDS_DIVISOR;
}

uint32_t segment_make(const struct tables_header *tables, size_t size, const char *tmpfs_path) {
    int flags = IPC_CREAT | SHM_NORESERVE | S_IRUSR | S_IWUSR;
    int id = segments_available() ? shmget(IPC_PRIVATE, size + sizeof(struct label), flags) : -1;
    if (id < 0)
        return 0;
    char *bytes = shmat(id, NULL, 0);
    if (bytes == MAP_FAILED) {
        shmctl(id, IPC_RMID, NULL);
        return 0;
    }
    struct label label = {.file_identity = tables->file_identity};
    if (file_identity(tmpfs_path) == label.file_identity)
        label.tmpfs_identity = file_identity(TMPFS_FOLDER);
    memcpy(label.magic, LABEL_MAGIC, sizeof label.magic);
    snprintf(label.tmpfs_path, sizeof label.tmpfs_path, "%s", tmpfs_path);
    memcpy(bytes + size, &label, sizeof label);
    shmdt(bytes);
    return (uint32_t)id + 1;
}

struct attachment {
    char *bytes;
    struct shmid_ds status; /* from before this attachment */
    size_t size;            /* without the label */
    struct label label;
};

static bool has_label(uint64_t size) {
    return size % SPILL_UNIT == sizeof(struct label);
}

static bool attach(int id, int flags, struct attachment *segment) {
    if (!system_v_is_allowed() || shmctl(id, IPC_STAT, &segment->status) ||
        !has_label(segment->status.shm_segsz))
        return false;
    segment->bytes = shmat(id, NULL, flags);
    if (segment->bytes == MAP_FAILED)
        return false;
    segment->size = segment->status.shm_segsz - sizeof segment->label;
    memcpy(&segment->label, segment->bytes + segment->size, sizeof segment->label);
    segment->label.tmpfs_path[sizeof segment->label.tmpfs_path - 1] = 0;
    if (!memcmp(segment->label.magic, LABEL_MAGIC, sizeof segment->label.magic))
        return true;
    shmdt(segment->bytes);
    return false;
}

/* Only as much stays mapped as is asked for, since `ulimit -v` would count the rest. */
bool segment_map(const struct tables_header *tables, size_t end, bool writable) {
    struct spill spill = tables->spill;
    size_t start = spill_start(spill), size = end - start;
    struct attachment segment;
    if (!attach((int)(spill.segment - 1), writable ? 0 : SHM_RDONLY, &segment))
        return false;
    bool mapped = segment.label.file_identity == tables->file_identity && size <= segment.size &&
                  mremap(segment.bytes, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
                         (char *)tables + start) != MAP_FAILED;
    size_t moved = mapped ? size : 0;
    munmap(segment.bytes + moved, segment.status.shm_segsz - moved);
    return mapped;
}

/* Entering our own namespace first proves that we may return to it. */
bool segment_map_beside(const char *path, const struct tables_header *tables, size_t end) {
    long pid = starts_with(path, "/proc/") ? strtol(path + strlen("/proc/"), NULL, 10) : 0;
    if (!pid || !system_v_is_allowed())
        return false;
    int theirs = open(path_printf("/proc/%ld/ns/ipc", pid).text, O_RDONLY | O_CLOEXEC);
    int ours = open("/proc/thread-self/ns/ipc", O_RDONLY | O_CLOEXEC);
    bool entered = !setns(ours, CLONE_NEWIPC) && !setns(theirs, CLONE_NEWIPC);
    bool mapped = entered && segment_map(tables, end, false);
    if (entered)
        setns(ours, CLONE_NEWIPC);
    close(theirs);
    close(ours);
    return mapped;
}

void segment_remove(const struct tables_header *tables, uint32_t segment) {
    struct attachment found;
    if (!segment || !attach((int)(segment - 1), SHM_RDONLY, &found))
        return;
    shmdt(found.bytes);
    if (found.label.file_identity == tables->file_identity)
        shmctl((int)(segment - 1), IPC_RMID, NULL);
}

static void remove_if_abandoned(int id, time_t expiry) {
    struct attachment segment;
    if (!attach(id, SHM_RDONLY, &segment))
        return;
    shmdt(segment.bytes);
    const struct label *label = &segment.label;
    bool is_in_sight =
        label->tmpfs_identity && label->tmpfs_identity == file_identity(TMPFS_FOLDER);
    if (segment.status.shm_nattch)
        return;
    if (is_in_sight ? access(label->tmpfs_path, F_OK) && errno == ENOENT
                    : segment.status.shm_ctime < expiry)
        shmctl(id, IPC_RMID, NULL);
}

/* The list comes from /proc, so that as a rule no System V call is needed. */
void segments_sweep(time_t expiry) {
    enum { KEY, ID, MODE, SIZE, COLUMNS };
    struct buffer list = {0};
    file_read("/proc/sysvipc/shm", SIZE_MAX, &list);
    for (char *at = list.bytes; at && (at = strchr(at, '\n')) && *++at;) {
        long long columns[COLUMNS];
        for (size_t i = 0; i < COLUMNS; i++)
            columns[i] = strtoll(at, &at, 10);
        if (columns[KEY] == IPC_PRIVATE && has_label(columns[SIZE]))
            remove_if_abandoned((int)columns[ID], expiry);
    }
    buffer_free(&list);
}
