/* What the system tells about a process or a thread. For one that is gone, all is empty or 0. */
#pragma once

#include "lib/base/files.h"

struct proc_status {
    pid_t parent;
    char name[16];
};

struct proc_status proc_status(pid_t tid);
struct path proc_program(pid_t pid);
bool proc_exists(pid_t pid);
uint64_t proc_cpu_ns(pid_t pid); /* of all its threads, also the ended ones */
/* Whether it started with this NAME=VALUE in its environment. */
bool proc_has_variable(pid_t pid, const char *entry);
/* The number in a file of /proc/sys, or `otherwise`. */
long proc_setting(const char *name, long otherwise);
pid_t proc_latest_pid(pid_t otherwise); /* of any process or thread */
/* Whether /proc numbers processes as this one's system calls do. */
bool proc_is_ours(void);
/* For this process, which needs some for each one that it follows. */
void proc_allow_all_descriptors(void);
