/* Tables in the /dev/shm of another mount namespace, such as a container's. They can be reached
 * through /proc for as long as a process runs there. */
#pragma once

#include "lib/base/files.h"

/* Empty when zeroed. The first search fills it. */
struct elsewhere {
    bool is_listed;
    struct paths roots; /* one for each other /dev/shm */
};

/* Sets `path` to the stem's tables in another namespace. False if none has them. */
bool elsewhere_find(struct elsewhere *elsewhere, const char *stem, struct path *path);
void elsewhere_free(struct elsewhere *elsewhere);
