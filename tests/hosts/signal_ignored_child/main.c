// SIGCHLD is dropped when a child ends, unless its parent's thread blocks it just then. It would go
// to the other thread, and end that one's wait.
#include "../work.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

static int has_started;

static void *wait_for_nothing(void *unused) {
    int poller = epoll_create1(0);
    __atomic_store_n(&has_started, 1, __ATOMIC_RELEASE);
    epoll_wait(poller, &(struct epoll_event){0}, 1, -1);
    perror("epoll_wait");
    exit(1);
    return unused;
}

int main(void) {
    pthread_create(&(pthread_t){0}, NULL, wait_for_nothing, NULL);
    while (!__atomic_load_n(&has_started, __ATOMIC_ACQUIRE))
        usleep(100);
    for (int i = 0; i < 60; i++) {
        // From glibc 2.41 on fork itself blocks signals, so the child waits until it has returned.
        int gate[2];
        pid_t child = pipe(gate) ? -1 : fork();
        close(gate[1]);
        if (!child)
            _exit((int)read(gate[0], &(char){0}, 1));
        close(gate[0]);
        while (!waitpid(child, NULL, WNOHANG))
            dlclose(dlopen("libresolv.so.2", RTLD_NOW));
    }
    printf("%ld\n", work(3));
}
