/* State that the program would inherit unprofiled, but that fork drops or the command changes. */
#pragma once

#include <signal.h>
#include <sys/time.h>

struct inheritance {
    sigset_t mask;
    struct sigaction on_child;
    struct itimerval timers[ITIMER_PROF + 1];
    pid_t named_pid; /* the process that variables such as LISTEN_PID name by now */
};

/* Once, in the command. From then on it has all signals blocked, and no timer. */
void inheritance_take(struct inheritance *inheritance);
/* In each child of vfork, just before exec. */
void inheritance_hand_over(struct inheritance *inheritance);
