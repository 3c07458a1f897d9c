#include "tools/phprof/run/inheritance.h"

#include "lib/base/memory.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const pid_variables[] = {"LISTEN_PID", "WATCHDOG_PID", "SYSTEMD_EXEC_PID",
                                            "SLURM_TASK_PID"};

void inheritance_take(struct inheritance *inheritance) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &inheritance->mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inheritance->on_child);
    for (size_t i = 0; i < COUNT_OF(inheritance->timers); i++)
        setitimer(i, &(struct itimerval){0}, &inheritance->timers[i]);
    inheritance->named_pid = getpid();
}

static void rename_process(pid_t from, pid_t to) {
    char old_pid[16], new_pid[16];
    snprintf(old_pid, sizeof old_pid, "%d", (int)from);
    snprintf(new_pid, sizeof new_pid, "%d", (int)to);
    for (size_t i = 0; i < COUNT_OF(pid_variables); i++) {
        const char *value = getenv(pid_variables[i]);
        if (!value || strcmp(value, old_pid) != 0)
            continue;
        setenv(pid_variables[i], new_pid, true);
        /* It names the same process in another way, and is checked only if it is set. */
        if (!strcmp(pid_variables[i], "LISTEN_PID"))
            unsetenv("LISTEN_PIDFDID");
    }
}

void inheritance_hand_over(struct inheritance *inheritance) {
    rename_process(inheritance->named_pid, getpid());
    inheritance->named_pid = getpid();
    for (size_t i = 0; i < COUNT_OF(inheritance->timers); i++)
        if (timerisset(&inheritance->timers[i].it_value))
            setitimer(i, &inheritance->timers[i], NULL);
    sigaction(SIGCHLD, &inheritance->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
}
