/* first_run SCENE: does work whose shares are known, and prints "NAME NANOSECONDS" for its parts.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef OWN
#define OWN __attribute__((noinline))
#endif
#define INLINED static inline __attribute__((always_inline, no_instrument_function))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
enum { SHORT_CALLS = 2000000, LONG_WORK = 60000000, THREADS = 4, BLOCK = 1 << 23 };

INLINED void work(long steps) {
    uint64_t value = 1;
    for (long i = 0; i < steps; i++) {
        value = value * value + 3;
        __asm__ volatile("" : "+r"(value));
    }
}

INLINED long long read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

#define MEASURE(clock, name, statement)                                                            \
    do {                                                                                           \
        long long began = read_clock(clock);                                                       \
        statement;                                                                                 \
        dprintf(STDOUT_FILENO, "%s %lld\n", name, read_clock(clock) - began);                      \
    } while (0)
#define RUNNING(name, statement) MEASURE(CLOCK_THREAD_CPUTIME_ID, name, statement)

OWN void hot(void) {
    work(40);
}

OWN void many(void) {
    for (int i = 0; i < SHORT_CALLS; i++)
        hot();
}

OWN void once(void) {
    work(LONG_WORK);
}

OWN void brief(void) {
    work(LONG_WORK / 1000);
}

/* The reads are long, since the thread's clock also counts phprof's upkeep after each. */
OWN void in_kernel(void) {
    static char block[BLOCK];
    FILE *zeros = fopen("/dev/zero", "r");
    for (int i = 0; i < 300 && read(fileno(zeros), block, sizeof block) > 0;)
        i++;
    fclose(zeros);
}

static void short_reads(void) {
    char block[1 << 14];
    int zeros = open("/dev/zero", O_RDONLY);
    RUNNING("read",
            for (int i = 0; i < SHORT_CALLS / 8 && read(zeros, block, sizeof block) > 0;) i++);
}

static inline __attribute__((always_inline)) void shares(void) {
    RUNNING("many", many());
    RUNNING("once", once());
    RUNNING("brief", brief());
    RUNNING("in_kernel", in_kernel());
}

enum rarity { NEVER, BUSY, ASLEEP, TAIL_CALL };

OWN void step(enum rarity rarity) {
    if (rarity == TAIL_CALL)
        return once();
    if (rarity == ASLEEP)
        usleep(100000);
    work(rarity == BUSY ? LONG_WORK : 1);
    NO_TAIL_CALL();
}

/* The long call falls between two that are timed. */
static void rarely_long(enum rarity rarity) {
    for (int i = 0; i < SHORT_CALLS; i++)
        step(NEVER);
    MEASURE(CLOCK_MONOTONIC, "long", step(rarity));
    step(NEVER);
}

OWN void *idle(void *unused) {
    pause();
    return unused;
}

OWN void *worker(void *unused) {
    RUNNING("many", many());
    return unused;
}

static void start_threads(void *(*function)(void *), pthread_t *threads) {
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, function, NULL);
}

static void family(void) {
    pthread_t threads[THREADS];
    if (!fork()) {
        RUNNING("once", once());
        raise(SIGKILL);
    }
    start_threads(worker, threads);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    wait(NULL);
}

static void beside_sleepers(void) {
    pthread_t threads[THREADS];
    start_threads(idle, threads);
    RUNNING("many", many());
}

/* strlen is an IFUNC, and strdup calls malloc from inside libc. */
static void in_library(void) {
    static char text[4096];
    memset(text, 'a', sizeof text - 1);
    const char *volatile whole = text, *volatile word = "word";
    volatile size_t length;
    void *volatile block = malloc(1);
    free(block);
    RUNNING("strlen", for (int i = 0; i < SHORT_CALLS; i++) length = strlen(whole));
    for (int i = 0; i < 4 * SHORT_CALLS; i++)
        free(block = strdup(word));
    (void)length;
}

struct link {
    struct link *next;
    long padding;
};

/* All its time is spent waiting in its first instruction, which a patch moves. */
OWN struct link *follow(const struct link *link) {
    struct link *next = link->next;
    __asm__ volatile(".rept 8\n nop\n .endr" : "+r"(next));
    return next;
}

static void chase(void) {
    enum { LINKS = 1 << 22 };
    struct link *links = malloc(LINKS * sizeof *links), *link = links;
    for (uint64_t i = 0; i < LINKS; i++)
        links[i].next = &links[(i * 1664525 + 1013904223) % LINKS];
    RUNNING("follow", for (int i = 0; i < SHORT_CALLS; i++) link = follow(link));
    free(links);
}

int main(int argc, char **argv) {
    const char *scene = argc > 1 ? argv[1] : "";
    if (!strcmp(scene, "shares"))
        shares();
    else if (!strcmp(scene, "brief"))
        RUNNING("brief", brief());
    else if (!strcmp(scene, "family"))
        family();
    else if (!strcmp(scene, "sleepers"))
        beside_sleepers();
    else if (!strcmp(scene, "reads"))
        short_reads();
    else if (!strcmp(scene, "chase"))
        chase();
    else if (!strcmp(scene, "library"))
        in_library();
    else
        rarely_long(!strcmp(scene, "busy") ? BUSY : !strcmp(scene, "asleep") ? ASLEEP : TAIL_CALL);
    return 0;
}
