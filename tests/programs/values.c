/* Calls whose arguments, results and labels are known. The first argument chooses which. */
#define _GNU_SOURCE
#include "phprof.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __clang__
#define APART __attribute__((noinline, weak))
#else
#define APART __attribute__((noipa))
#endif

static volatile long sink;
static jmp_buf escape;

APART int take(int number) {
    sink += number;
    return number % 3 - 1;
}

APART int pass_on(int number) {
    sink++;
    return take(number + 1);
}

APART long descend(long depth) {
    sink += depth ? descend(depth - 1) : 0;
    return depth % 2;
}

APART int leave(int jumps) {
    if (jumps)
        longjmp(escape, 1);
    return (int)++sink > 0;
}

APART void look(const char *text) {
    sink += text != NULL;
}

APART void nap(int microseconds) {
    usleep(microseconds);
    sink++;
}

static void numbers(void) {
    for (int i = 0; i < 3000; i++)
        take(i % 3 - 1);
    for (int i = 0; i < 500; i++)
        pass_on(6);
    descend(9);
    for (volatile int i = 0; i < 10; i++)
        if (!setjmp(escape))
            leave(i < 4);
    for (size_t size = 0; size < 300; size++) {
        void *volatile block = pvalloc(size);
        free(block);
    }
}

static void texts(void) {
    long page = getpagesize();
    char *edge = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char reused[1000] = "first";
    mprotect(edge += page, page, PROT_NONE);
    errno = EDOM;
    look(reused);
    look(strcpy(reused, "second"));
    look("second");
    look("");
    look(NULL);
    look((char *)8);
    look((char *)-1);
    look(edge);
    look(memcpy(edge - 5, "last", 5));
    look(memset(edge - 4, 'x', 4));
    look("=1+1\n\x1b[2J</script><b>\"\xff");
    for (int i = 0; i < 400; i++)
        memcpy(reused + 2 * i, "\xc3\xa9", 3);
    look(reused);
    exit(errno != EDOM);
}

static void failures(void) {
    for (int i = 0; i < 1000; i++) {
        errno = EDOM;
        int fd = open(i % 10 < 3   ? "missing"
                      : i % 10 < 4 ? "/dev/null/below"
                                   : "/dev/null",
                      O_RDONLY);
        if ((fd >= 0) != (errno == EDOM))
            exit(1);
        close(fd);
        sink += getppid();
    }
}

pthread_mutex_t quiet_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    long entries;
    pthread_mutex_t lock;
} cache = {0, PTHREAD_MUTEX_INITIALIZER};

APART void *look_up(void *unused) {
    pthread_mutex_lock(&cache.lock);
    pthread_mutex_unlock(&cache.lock);
    return unused;
}

static void locks(void) {
    for (int i = 0; i < 5; i++) {
        pthread_t thread;
        if (pthread_mutex_trylock(&cache.lock))
            exit(1);
        pthread_create(&thread, NULL, look_up, NULL);
        while (__atomic_load_n(&cache.lock.__data.__lock, __ATOMIC_RELAXED) != 2)
            usleep(100);
        usleep(30000);
        pthread_mutex_unlock(&cache.lock);
        pthread_join(thread, NULL);
    }
    for (int i = 0; i < 100; i++) {
        pthread_mutex_lock(&quiet_lock);
        pthread_mutex_unlock(&quiet_lock);
    }
}

static void endless(int count) {
    for (int i = 0; i < count; i++) {
        take(i);
        if (i >= count - count / 10 && i % 10 == 0)
            take(-7);
    }
}

static void labels(void) {
    phprof_label("outside");
    for (int i = 0; i < 300; i++) {
        char label[] = {'G', 'E', 'T', ' ', '0' + i % 2, 0};
        PHPROF_SCOPE("request");
        if (i < 200) {
            phprof_label("replaced");
            phprof_label(label);
        }
        phprof_begin("inner");
        phprof_label(NULL);
        phprof_end();
    }
}

static void phases(void) {
    take(1);
    phprof_begin("across");
    phprof_label("lost");
    phprof_reset();
    phprof_end();
    phprof_phase("early");
    take(2);
    phprof_begin("across");
    phprof_label("kept");
    phprof_phase("late");
    phprof_end();
    take(2);
    take(3);
}

int main(int argc, char **argv) {
    int count = argc > 2 ? atoi(argv[2]) : 0;
    if (!strcmp(argv[1], "numbers"))
        numbers();
    if (!strcmp(argv[1], "texts"))
        texts();
    if (!strcmp(argv[1], "failures"))
        failures();
    if (!strcmp(argv[1], "locks"))
        locks();
    if (!strcmp(argv[1], "endless"))
        endless(count);
    if (!strcmp(argv[1], "labels"))
        labels();
    if (!strcmp(argv[1], "phases"))
        phases();
    for (int i = 0; !strcmp(argv[1], "naps") && i < 10; i++) {
        nap(100);
        nap(count);
    }
    while (!strcmp(argv[1], "forever")) {
        take(42);
        nap(1000);
    }
    if (!strcmp(argv[1], "killed")) {
        take(5);
        kill(getpid(), SIGKILL);
    }
    return 0;
}
