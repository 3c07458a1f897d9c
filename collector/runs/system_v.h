/* A seccomp filter that the process inherited may kill it for a System V call. */
#pragma once

#include <stdbool.h>

/* Ask before shmget, shmat, shmdt and shmctl. Under a filter, the first answer costs a fork. */
bool system_v_is_allowed(void);
