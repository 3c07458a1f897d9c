/* Files without malloc, one descriptor at a time besides a lock. What fails leaves its reason in
 * errno. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/memory.h"

#include <limits.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct paths {
    ARRAY(char *) list;
};

void paths_add(struct paths *paths, const char *path);
void paths_sort(struct paths *paths);
void paths_free(struct paths *paths);

/* A path that needs no freeing. One that is cut short is still too long for any system call. */
struct path {
    char text[PATH_MAX + 1];
};

struct path path_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *path_name(const char *path); /* its last part */
/* Appends `path`, with the working directory before it if it is relative. */
void path_add_absolute(struct buffer *out, const char *path);

/* strerror without its translations, which allocate. It knows file_open's refusal. */
const char *file_error(int number);

/* Refuses all but regular files, so it never waits on a pipe or wakes a device. */
int file_open(const char *path, int access, struct stat *status);
void file_close(int fd); /* keeps errno */

/* Appends a regular file's bytes, but no more than `limit`. */
bool file_read(const char *path, size_t limit, struct buffer *bytes);

struct mapping {
    void *bytes; /* NULL on failure, but not for an empty file */
    size_t size;
};

/* Maps a regular file, but no more than `limit` bytes. `protection` and `sharing` are mmap's. */
struct mapping file_map(const char *path, int protection, int sharing, size_t limit);
void file_unmap(struct mapping mapping);

/* Writes all the bytes, and lets the kernel raise its signals as write does. */
bool file_write_raising(int fd, const void *bytes, size_t size);
/* The same, but never raises SIGPIPE or SIGXFSZ, and leaves neither pending. */
bool file_write(int fd, const void *bytes, size_t size);

/* Takes LOCK_EX or LOCK_SH on a file or folder, and never waits. Returns a descriptor, or -1, also
 * if the last holder has removed the file. */
int file_lock(const char *path, int kind);
void file_unlock(int fd); /* does nothing for -1 */

/* Tells a file from every other, also from one that later gets its inode number. 0 on failure. */
uint64_t file_identity(const char *path);
uint64_t descriptor_identity(int fd);

/* Adds the names in a folder, but not hidden ones. */
bool folder_list(const char *path, struct paths *names);

/* mkdir that also makes the folders above. */
bool folder_make(const char *path);
