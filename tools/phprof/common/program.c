#include "tools/phprof/common/program.h"

#include "lib/base/memory.h"
#include "tools/phprof/common/command.h"

#include <errno.h>
#include <string.h>

char *program_find(const char *name) {
    if (strchr(name, '/')) {
        if (!is_runnable(name))
            fail("cannot run %s: %s", name, strerror(errno));
        return mem_string(name);
    }
    struct buffer path = {0};
    if (!runnable_search(name, &path))
        fail("cannot run %s: not found in PATH%s", name,
             is_runnable(name) ? "; put ./ before a program in this folder" : "");
    return path.bytes;
}

void program_check(const char *path, bool is_sampled) {
    struct buffer file = {0};
    buffer_add_text(&file, path);
    runnable_follow_script(&file);
    const char *obstacle = program_obstacle(file.bytes);
    if (obstacle)
        warn_user("%s %s, so the library cannot be preloaded; %s", file.bytes, obstacle,
                  is_sampled ? "its calls are not counted" : "it runs unprofiled");
    buffer_free(&file);
}
