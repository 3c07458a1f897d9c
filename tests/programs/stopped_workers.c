/* Arguments COUNT CALLS: so many children call work and stop. Once all have, prints the KiB in use
 * on /dev/shm and kills them. Build it with hooks. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) void work(void);
void work(void) {
    __asm__ volatile("");
}

__attribute__((no_instrument_function)) int main(int argc, char **argv) {
    int count = argc == 3 ? atoi(argv[1]) : 0;
    pid_t children[count + 1];
    for (int i = 0; i < count; i++) {
        if ((children[i] = fork()))
            continue;
        for (long calls = atol(argv[2]); calls > 0; calls--)
            work();
        raise(SIGSTOP);
    }
    for (int i = 0; i < count; i++)
        waitpid(children[i], NULL, WUNTRACED);
    struct statvfs system;
    if (statvfs("/dev/shm", &system))
        return 1;
    printf("%lu\n", (system.f_blocks - system.f_bfree) * system.f_frsize >> 10);
    for (int i = 0; i < count; i++)
        kill(children[i], SIGKILL);
    while (wait(NULL) > 0)
        continue;
    return 0;
}
