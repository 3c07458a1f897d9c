/* Programs that this one starts. One that the library will not get into leaves a note here. */
#pragma once

#include "cpu.h"

/* How a function takes its arguments. */
enum {
    LIKE_EXECL,
    LIKE_EXECLE,
    LIKE_EXECLP,
    LIKE_EXECV,
    LIKE_EXECVE,
    LIKE_EXECVEAT,
    LIKE_EXECVP,
    LIKE_EXECVPE,
    LIKE_FEXECVE,
    LIKE_POSIX_SPAWN,
    LIKE_POSIX_SPAWNP,
    LIKE_SYSTEM,
};

/* At the entry of exec, posix_spawn, system or popen; or of syscall, whose number comes first. */
void launches_watch(struct saved_registers *call, int like);
void launches_watch_syscall(struct saved_registers *call, int like);
