#include "tools/program.h"

#include "collector/base/files.h"
#include "collector/base/hash.h"
#include "collector/base/strings.h"
#include "collector/elf/elf_file.h"
#include "tools/command.h"

#include <errno.h>
#include <paths.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { SCRIPT_LINE_BYTES = 256 };

static bool is_runnable(const char *path) {
    struct stat status;
    if (stat(path, &status))
        return false;
    errno = EISDIR;
    return !S_ISDIR(status.st_mode) && !access(path, X_OK);
}

char *program_find(const char *name) {
    if (strchr(name, '/')) {
        if (!is_runnable(name))
            fail("cannot run %s: %s", name, strerror(errno));
        return mem_string(name);
    }
    const char *chosen = getenv("PATH");
    char *folders = mem_string(chosen ? chosen : _PATH_DEFPATH);
    struct buffer path = {0};
    bool found = false;
    for (char *rest = folders, *folder; !found && (folder = strsep(&rest, ":"));) {
        buffer_clear(&path);
        buffer_printf(&path, "%s/%s", *folder ? folder : ".", name);
        found = is_runnable(path.bytes);
    }
    mem_free(folders);
    if (!found)
        fail("cannot run %s: not found in PATH%s", name,
             is_runnable(name) ? "; put ./ before a program in this folder" : "");
    return path.bytes;
}

static bool gains_privileges(const char *path) {
    struct stat status;
    struct statvfs system;
    if (stat(path, &status) || (!statvfs(path, &system) && system.f_flag & ST_NOSUID))
        return false;
    return (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
           (status.st_mode & S_ISGID && status.st_gid != getgid()) ||
           (getuid() && getxattr(path, "security.capability", NULL, 0) > 0);
}

/* The loader has no interpreter either, but does preload. */
const char *program_obstacle(const char *path) {
    struct elf_file *elf = elf_file_open(path);
    const char *obstacle = NULL;
    if (!elf)
        obstacle = errno == EACCES && gains_privileges(path) ? "is setuid or setgid" : NULL;
    else if (!elf_file_is_native(elf))
        obstacle = "is built for another architecture";
    else if (!elf_file_interpreter(elf) && !starts_with(path_name(path), "ld-"))
        obstacle = "is statically linked";
    else if (gains_privileges(path))
        obstacle = "is setuid or setgid, or has capabilities";
    elf_file_close(elf);
    return obstacle;
}

void program_check(const char *path) {
    struct buffer start = {0};
    if (file_read(path, SCRIPT_LINE_BYTES, &start) && starts_with(start.bytes, "#!")) {
        char *interpreter = start.bytes + 2 + strspn(start.bytes + 2, " \t");
        path = strsep(&interpreter, " \t\n");
    }
    const char *obstacle = program_obstacle(path);
    if (obstacle)
        warn_user("%s %s, so the library cannot be preloaded; it runs unprofiled", path, obstacle);
    buffer_free(&start);
}
