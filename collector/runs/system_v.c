#include "collector/runs/system_v.h"

#include "collector/runs/trial.h"

#include <errno.h>
#include <stddef.h>
#include <sys/shm.h>

static bool reached_kernel(long result) {
    return result == -1 && errno == EINVAL;
}

/* Makes each call with an invalid argument. */
static bool try_calls(void) {
    return reached_kernel(shmget(IPC_PRIVATE, 0, 0)) && reached_kernel((long)shmat(-1, NULL, 0)) &&
           reached_kernel(shmdt(NULL)) && reached_kernel(shmctl(-1, IPC_RMID, NULL));
}

bool system_v_is_allowed(void) {
    static bool is_known, is_allowed;
    if (!is_known)
        is_allowed = filter_allows(try_calls);
    is_known = true;
    return is_allowed;
}
