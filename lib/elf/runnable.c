#include "lib/elf/runnable.h"

#include "lib/base/files.h"
#include "lib/base/strings.h"
#include "lib/elf/elf_file.h"

#include <errno.h>
#include <paths.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { SCRIPT_LINE_BYTES = 256, MOST_INTERPRETERS = 4 };

bool is_runnable(const char *path) {
    struct stat status;
    if (stat(path, &status))
        return false;
    errno = EISDIR;
    return !S_ISDIR(status.st_mode) && !access(path, X_OK);
}

bool runnable_search(const char *name, struct buffer *path) {
    const char *chosen = getenv("PATH");
    char *folders = mem_string(chosen ? chosen : _PATH_DEFPATH);
    bool found = false;
    for (char *rest = folders, *folder; !found && (folder = strsep(&rest, ":"));) {
        buffer_clear(path);
        buffer_printf(path, "%s/%s", *folder ? folder : ".", name);
        found = is_runnable(path->bytes);
    }
    mem_free(folders);
    return found;
}

void runnable_follow_script(struct buffer *path) {
    struct buffer start = {0};
    for (int i = 0; i < MOST_INTERPRETERS; i++, buffer_clear(&start)) {
        if (!file_read(path->bytes, SCRIPT_LINE_BYTES, &start) ||
            !starts_with(buffer_text(&start), "#!"))
            break;
        const char *interpreter = start.bytes + 2 + strspn(start.bytes + 2, " \t");
        buffer_clear(path);
        buffer_add(path, interpreter, strcspn(interpreter, " \t\n"));
    }
    buffer_free(&start);
}

static bool gains_privileges(const char *path) {
    struct stat status;
    struct statvfs system;
    if (stat(path, &status))
        return false;
    bool asks = (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
                (status.st_mode & S_ISGID && status.st_gid != getgid()) ||
                (getuid() && getxattr(path, "security.capability", NULL, 0) > 0);
    return asks && (statvfs(path, &system) || !(system.f_flag & ST_NOSUID)) &&
           prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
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
    else if (getuid() != geteuid() || getgid() != getegid())
        obstacle = "is started with an effective user or group that is not the real one";
    elf_file_close(elf);
    return obstacle;
}
