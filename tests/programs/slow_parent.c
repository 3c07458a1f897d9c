/* Has a thread that always has a child, and that is slow to stop because it waits in vfork. Prints
 * that thread's id. */
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void *idle(void *unused) {
    for (;;)
        pause();
    return unused;
}

static void *start_children(void *unused) {
    if (!fork())
        _exit(0); /* it stays, as a zombie */
    printf("%ld\n", syscall(SYS_gettid));
    fflush(stdout);
    for (;;) {
        pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        if (!child)
            _exit(usleep(20000)); /* NOLINT(clang-analyzer-unix.Vfork) */
        waitpid(child, NULL, 0);
    }
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, idle, NULL);
    pthread_create(&thread, NULL, start_children, NULL);
    idle(NULL);
}
