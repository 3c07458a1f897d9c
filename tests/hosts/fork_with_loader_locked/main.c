// Forks while another thread lists the modules. That lock is then held for ever in the child.
#define _GNU_SOURCE
#include "../work.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t step;

static int linger(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)module, (void)size, (void)unused;
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    return 1;
}

static void *list_modules(void *unused) {
    dl_iterate_phdr(linger, NULL);
    return unused;
}

int main(void) {
    void *library = dlopen("libcase.so", RTLD_LAZY);
    pthread_t thread;
    int status;
    pthread_barrier_init(&step, NULL, 2);
    pthread_create(&thread, NULL, list_modules, NULL);
    pthread_barrier_wait(&step);
    if (!fork())
        _exit(work(100) && dlsym(library, "case_work") == dlsym(RTLD_DEFAULT, "case_work"));
    wait(&status);
    pthread_barrier_wait(&step);
    printf("status %d\n", status);
}
