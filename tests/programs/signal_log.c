/* Prints its pid, and then the number and value of each signal that it gets. It leaves the signals
 * of job control alone. With an argument it first makes a process group of its own. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    (void)argv;
    sigset_t logged;
    sigfillset(&logged);
    sigdelset(&logged, SIGTSTP);
    sigdelset(&logged, SIGCONT);
    sigprocmask(SIG_BLOCK, &logged, NULL);
    if (argc > 1)
        setpgid(0, 0);
    dprintf(STDOUT_FILENO, "%d\n", (int)getpid());
    for (siginfo_t signal;;)
        if (sigwaitinfo(&logged, &signal) > 0)
            dprintf(STDOUT_FILENO, "%d %d\n", signal.si_signo,
                    signal.si_code == SI_QUEUE ? signal.si_value.sival_int : 0);
}
