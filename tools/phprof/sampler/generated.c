#include "tools/phprof/sampler/generated.h"

#include "collector/tables/clock.h"
#include "lib/base/files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define GENERATED_MODULE "[generated]"
#define UNNAMED "[generated code]"
enum { READ_AT_ONCE = 1 << 20 };

struct generated_function {
    uint64_t start, size;
    size_t name;
};

/* A line reads START SIZE NAME, with the numbers in hexadecimal. */
static void add_line(struct generated *generated, char *line) {
    struct generated_function function = {.name = generated->names.size};
    function.start = strtoull(line, &line, 16);
    function.size = strtoull(line, &line, 16);
    if (*line != ' ' || !line[1])
        return;
    buffer_add(&generated->names, line + 1, strlen(line));
    ARRAY_PUSH(generated->functions, function);
}

/* Leaves a line that is not whole yet. */
static bool add_lines(struct generated *generated, int fd, char *text) {
    ssize_t size = pread(fd, text, READ_AT_ONCE, generated->bytes_read);
    char *line = text;
    for (char *end; size > 0 && (end = memchr(line, '\n', text + size - line)); line = end + 1) {
        *end = 0;
        add_line(generated, line);
    }
    generated->bytes_read += line - text;
    return line > text;
}

/* Anybody can write to /tmp, so the file must be this user's or the process's. */
static bool is_its_own(const struct stat *file, pid_t pid, uint64_t since) {
    struct stat process;
    return timespec_ns(&file->st_mtim) + SECOND >= since &&
           (file->st_uid == geteuid() ||
            (!stat(path_printf("/proc/%d", pid).text, &process) && file->st_uid == process.st_uid));
}

static void catch_up(struct generated *generated, pid_t pid, uint64_t since) {
    struct stat status;
    generated->read_at = system_ns(CLOCK_REALTIME);
    int fd = file_open(path_printf("/tmp/perf-%d.map", pid).text, O_RDONLY, &status);
    if (fd < 0)
        return;
    if (status.st_size > generated->bytes_read && is_its_own(&status, pid, since)) {
        char *text = mem_resize(NULL, READ_AT_ONCE);
        while (add_lines(generated, fd, text))
            map_free(&generated->known);
        mem_free(text);
    }
    close(fd);
}

/* Later code may lie where earlier code was. */
static const char *name_at(const struct generated *generated, uint64_t address) {
    for (size_t i = generated->functions.count; i--;) {
        const struct generated_function *function = &generated->functions.items[i];
        if (address - function->start < function->size)
            return generated->names.bytes + function->name;
    }
    return UNNAMED;
}

uint32_t generated_function_at(struct generated *generated, struct profile *profile, pid_t pid,
                               uint64_t since, uint64_t time, uint64_t address) {
    if (time > generated->read_at)
        catch_up(generated, pid, since);
    uint64_t known = map_get(&generated->known, address);
    if (known)
        return (uint32_t)known - 1;
    struct function key = {.symbol = name_at(generated, address),
                           .module = profile_module(profile, GENERATED_MODULE, ""),
                           .kind = KIND_SAMPLED};
    uint32_t function = profile_function(profile, &key);
    map_put(&generated->known, address, function + 1ULL);
    return function;
}

void generated_free(struct generated *generated) {
    mem_free(generated->functions.items);
    buffer_free(&generated->names);
    map_free(&generated->known);
}
