/* Calls a timed function from places where unwinding is dangerous. Prints what
 * an unwinder could have left behind. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, used))

static volatile int done;

FRAME static void timed(void) {
    for (volatile unsigned left = 2000; left; left--) {
    }
}

FRAME static int untimed(void) {
    errno = EDOM;
    timed();
    if (errno != EDOM)
        _exit(1);
    return 0;
}

FRAME static void in_handler(int signal_number) {
    (void)signal_number;
    done = untimed();
}

FRAME static int in_loader(struct dl_phdr_info *module, size_t size, void *context) {
    (void)module, (void)size, (void)context;
    return untimed() + 1;
}

#ifdef __aarch64__
enum { STACK_LEFT = 4096 }; /* a system call may need room for SVE's registers */
#else
enum { STACK_LEFT = 2048 };
#endif

FRAME static void *on_full_stack(void *unused) {
    pthread_attr_t attributes;
    char *lowest;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, (void **)&lowest, &size);
    volatile char filler[(char *)&size - lowest - STACK_LEFT];
    filler[0] = (char)untimed();
    return filler[0] ? lowest : unused;
}

/* Holds the loader's lock until the other thread's call has ended. */
static int hold_lock(struct dl_phdr_info *module, size_t size, void *thread) {
    (void)module, (void)size;
    done = 1;
    return !pthread_join(*(pthread_t *)thread, NULL);
}

FRAME static void *beside_loader(void *unused) {
    while (!done) {
    }
    done = untimed() + 1;
    return unused;
}

FRAME static void in_child(void) {
    if (fork() == 0)
        _exit(untimed());
    wait(NULL);
}

FRAME static unsigned recurse(unsigned depth) {
    return depth ? recurse(depth - 1) / 2 + depth : 0;
}

int main(int count, char **arguments) {
    int first_error = errno;
    const char *place = count > 1 ? arguments[1] : "";
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler}, NULL);
    if (!strcmp(place, "in_handler"))
        raise(SIGUSR1);
    if (!strcmp(place, "in_loader"))
        dl_iterate_phdr(in_loader, NULL);
    if (!strcmp(place, "on_full_stack") && !pthread_create(&thread, &small, on_full_stack, NULL))
        pthread_join(thread, NULL);
    if (!strcmp(place, "beside_loader") && !pthread_create(&thread, NULL, beside_loader, NULL))
        dl_iterate_phdr(hold_lock, &thread);
    if (!strcmp(place, "in_child"))
        in_child();
    if (!strcmp(place, "recurse"))
        done = (int)recurse(50000 + count);
    printf("%d %d %d\n", first_error, dup(0), dlsym(RTLD_DEFAULT, "unw_backtrace") != NULL);
}
