#include "tools/phprof/run/preload.h"

#include "lib/base/files.h"
#include "lib/base/hash.h"
#include "tools/phprof/common/command.h"
#include "tools/phprof/record/library.h"

#include <errno.h>
#include <inttypes.h>
#include <paths.h>
#include <stdlib.h>
#include <unistd.h>

/* LD_PRELOAD splits at spaces and colons, expands $, and has no escape. The link stays, because a
 * daemon may start programs long after this command has ended. */
static char *link_from_plain_path(const char *library) {
    struct buffer link = {0};
    buffer_printf(&link, _PATH_TMP "phprof-%u-%" PRIx64, geteuid(), hash_text(library, 0));
    mode_t mode = S_IRWXU | S_IXGRP | S_IXOTH;
    struct stat status;
    if ((mkdir(link.bytes, mode) && errno != EEXIST) || lstat(link.bytes, &status) ||
        !S_ISDIR(status.st_mode) || status.st_uid != geteuid() || chmod(link.bytes, mode))
        fail("cannot preload %s, whose path has a space, a colon or a $, through %s", library,
             link.bytes);
    buffer_add_text(&link, "/" LIBRARY_NAME);
    if (symlink(library, link.bytes) && file_identity(link.bytes) != file_identity(library))
        fail("cannot make the link %s to %s", link.bytes, library);
    return link.bytes;
}

/* Ours goes last, since some runtimes insist on being first. Another copy would count twice. */
void preload_library(void) {
    char *library = library_find();
    char *link = strpbrk(library, " :$") ? link_from_plain_path(library) : NULL;
    const char *inherited = getenv("LD_PRELOAD");
    char *others = mem_string(inherited ? inherited : "");
    struct buffer list = {0};
    for (char *rest = others, *entry; (entry = strsep(&rest, " :"));)
        if (*entry && strcmp(path_name(entry), LIBRARY_NAME) != 0)
            buffer_printf(&list, "%s:", entry);
    buffer_add_text(&list, link ? link : library);
    setenv("LD_PRELOAD", list.bytes, true);
    buffer_free(&list);
    mem_free(others);
    mem_free(link);
    free(library);
}
