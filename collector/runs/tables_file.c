#include "collector/runs/tables_file.h"

#include "collector/runs/segment.h"
#include "collector/tables/collect.h"
#include "lib/base/files.h"
#include "lib/base/strings.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { GROWTH_WHILE_READ = 4 << 20 };

void tables_file_hold(int fd) {
    fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK, .l_len = 1});
}

static bool is_held(int fd) {
    struct flock lock = {.l_type = F_RDLCK, .l_len = 1};
    return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static bool is_on_tmpfs(int fd) {
    struct statfs system;
    return !fstatfs(fd, &system) && system.f_type == TMPFS_MAGIC;
}

bool tables_file_of_process(pid_t pid, struct buffer *path) {
    struct buffer maps = {0};
    int reason =
        file_read(path_printf("/proc/%d/maps", (int)pid).text, SIZE_MAX, &maps) ? ENODATA : errno;
    for (char *rest = maps.bytes; rest && reason == ENODATA;) {
        const char *mapped = strchr(strsep(&rest, "\n"), '/');
        if (!mapped || !ends_with(mapped, TABLES_ENDING))
            continue;
        const char *stem = path_name(mapped);
        stem += starts_with(stem, TMPFS_PREFIX) ? strlen(TMPFS_PREFIX) : 0;
        if (stamp_starts(stem)) {
            buffer_add_text(path, mapped);
            reason = 0;
        }
    }
    buffer_free(&maps);
    errno = reason;
    return !reason;
}

/* On overlays and network file systems a mapping may not keep its lock. */
static bool may_run_without_lock(const struct tables_file *file, bool on_tmpfs) {
    struct utsname system;
    if (!on_tmpfs && !uname(&system) && strcmp(system.nodename, file->header.host) != 0)
        return file->header.ending == ENDING_RUNNING;
    struct buffer mapped = {0};
    struct stat status;
    bool runs = tables_file_of_process((pid_t)file->header.pid, &mapped) &&
                !stat(buffer_text(&mapped), &status) && status.st_dev == file->status.st_dev &&
                status.st_ino == file->status.st_ino;
    buffer_free(&mapped);
    return runs;
}

static enum tables_state state_of(const struct tables_header *header) {
    static const char no_magic[sizeof header->magic];
    if (!memcmp(header->magic, TABLES_MAGIC, sizeof header->magic))
        return header->version == TABLES_VERSION ? TABLES_READY : TABLES_FOREIGN;
    bool blank = !memcmp(header->magic, no_magic, sizeof no_magic) && !header->lanes &&
                 header->version == TABLES_VERSION;
    return blank ? TABLES_BLANK : TABLES_FOREIGN;
}

enum tables_state tables_file_peek(const char *path, struct tables_file *file) {
    *file = (struct tables_file){.path = path};
    int fd = file_open(path, O_RDONLY, &file->status);
    if (fd < 0)
        return TABLES_UNREADABLE;
    /* The lock comes first: what is read after a process has died is final. */
    file->alive = is_held(fd);
    bool on_tmpfs = file->alive || is_on_tmpfs(fd);
    struct tables_header *header = &file->header;
    ssize_t size = pread(fd, header, sizeof *header, 0);
    file_close(fd);
    if (size < 0)
        return TABLES_UNREADABLE;
    header->host[sizeof header->host - 1] = header->run[sizeof header->run - 1] = 0;
    header->program[sizeof header->program - 1] = 0;
    header->membership[sizeof header->membership - 1] = 0;
    enum tables_state state = state_of(header);
    if (!file->alive && state != TABLES_FOREIGN)
        file->alive = may_run_without_lock(file, on_tmpfs);
    return state;
}

bool tables_file_belongs(const struct tables_file *file, const struct run *run) {
    return run_key_in(&file->header) == run_key(run);
}

static void visit_on_tmpfs(const char *stem_start, tables_visitor *visit, void *context) {
    struct path path = tables_path_on_tmpfs(stem_start);
    struct tables_file file;
    enum tables_state state = tables_file_peek(path.text, &file);
    if (state != TABLES_UNREADABLE) {
        struct buffer stem = {0};
        buffer_add_text(&stem, stem_start);
        stem_complete(&stem, &file.header);
        visit(context, stem.bytes, &file, state);
        buffer_free(&stem);
    }
}

void tables_file_scan(pid_t pid, tables_visitor *visit, void *context) {
    struct paths names = {0};
    folder_list(tmpfs_folder, &names);
    ARRAY_EACH (name, names.list) {
        char *start = stem_in(*name, TMPFS_PREFIX, TABLES_ENDING);
        if (start && stem_pid(start) && (!pid || stem_pid(start) == pid))
            visit_on_tmpfs(start, visit, context);
        mem_free(start);
    }
    paths_free(&names);
}

/* What lies past the reserved part of the file must not be touched: on tmpfs that takes pages. */
static bool complete_mapping(const char *path, struct mapping tables, size_t *readable) {
    const struct tables_header *header = tables.bytes;
    struct spill spill = header->spill;
    *readable = spill.segment ? tables.size : MIN(tables.size, spill_start(spill));
    return !spill.segment || spill_start(spill) >= tables.size ||
           segment_map(header, tables.size, false) || segment_map_beside(path, header, tables.size);
}

/* A file on disk may be shorter than the mapping, whose rest is then its segment's. */
static struct mapping map_tables(const struct tables_file *file, size_t size) {
    struct stat status;
    int fd = file_open(file->path, O_RDONLY, &status);
    if (fd < 0)
        return (struct mapping){0};
    void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    file_close(fd);
    return bytes == MAP_FAILED ? (struct mapping){0} : (struct mapping){bytes, size};
}

static bool is_whole(const struct tables_file *file) {
    const struct tables_header *header = &file->header;
    uint64_t in_file = spill_start(header->spill), size = file->status.st_size;
    return header->used >= sizeof *header && header->used <= header->room &&
           header->room <= TABLES_MAX_BYTES && in_file && size && size >= header->file_size &&
           (file->alive || size >= in_file);
}

bool tables_file_collect(const struct tables_file *file, struct profile *profile,
                         struct buffer *error) {
    if (!is_whole(file)) {
        buffer_add_text(error, "the tables are truncated or damaged");
        return false;
    }
    uint64_t used = file->header.used;
    size_t size = file->alive ? MIN(file->header.room, 2 * used + GROWTH_WHILE_READ) : used;
    struct mapping tables = map_tables(file, roundup(size, (size_t)getpagesize()));
    bool collected = false;
    if (!tables.bytes)
        buffer_add_text(error, file_error(errno));
    else if (!complete_mapping(file->path, tables, &size))
        buffer_add_text(error, "the rest of the tables is in a System V segment that was removed, "
                               "or is another container's");
    else
        collected = (file->wants_pieces ? collect_tables_with_pieces : collect_tables)(
            tables.bytes, size, file->alive, profile, error);
    file_unmap(tables);
    return collected;
}

/* The file goes first. If we are killed in between, a sweep removes the segment, whereas a file
 * without its segment would look damaged. */
void tables_file_remove(const char *path, const struct tables_header *tables) {
    if (!unlink(path) || errno == ENOENT)
        segment_remove(tables, tables->spill.segment);
}
