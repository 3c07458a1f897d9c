/* sampled SCENE [COUNT]: spends CPU time on known call paths, and prints what the run used. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#pragma GCC optimize("no-optimize-sibling-calls")
#ifdef __clang__
#define OWN_FRAME __attribute__((noinline))
#else
#define OWN_FRAME __attribute__((noipa))
#endif
#define INLINE static inline __attribute__((always_inline))

static volatile uint64_t sink;
static int count;

INLINE int64_t thread_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

#define FOR_MS(ms) for (int64_t end = thread_us() + (ms)*1000; thread_us() < end;)

INLINE void burn(int ms) {
    FOR_MS(ms) {
        for (int i = 0; i < 50000; i++)
            sink = sink * 3 + 1;
    }
}

OWN_FRAME static void leaf(int ms) {
    burn(ms);
}

OWN_FRAME static void heavy(void) {
    leaf(150);
}

OWN_FRAME static void light(void) {
    leaf(50);
}

OWN_FRAME static void *worker(void *unused) {
    leaf(count > 8 ? 15 : 60);
    return unused;
}

OWN_FRAME static void threads(void) {
    pthread_t all[1024];
    for (int i = 0; i < count; i++)
        pthread_create(&all[i], NULL, worker, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(all[i], NULL);
}

OWN_FRAME static void in_child(int ms) {
    leaf(ms);
}

OWN_FRAME static void opening(void) {
    leaf(10);
}

/* Most children are gone before the sampler looks again. */
OWN_FRAME static void children(void) {
    for (int i = 0; i < count; i++) {
        if (!fork()) {
            in_child(count > 100 ? 1 : 4);
            _exit(0);
        }
        wait(NULL);
    }
}

OWN_FRAME static void descend(int depth) {
    volatile char room[256];
    room[0] = 1;
    depth ? descend(depth - room[0]) : leaf(100);
}

static void pong(int depth);

OWN_FRAME static void ping(int depth) {
    depth ? pong(depth) : leaf(100);
}

OWN_FRAME static void pong(int depth) {
    ping(depth - 1);
}

OWN_FRAME static void handler(int number) {
    leaf(100 + 0 * number);
}

OWN_FRAME static void signalled(void) {
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
}

OWN_FRAME static void clocked(void) {
    struct timespec now;
    FOR_MS(150) {
        for (int i = 0; i < 1000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
    }
}

__attribute__((cold)) OWN_FRAME static void complain(void) {
    sink++;
}

OWN_FRAME static void split(int goes_wrong) {
    if (goes_wrong) {
        complain();
        burn(100);
    }
    sink++;
}

OWN_FRAME static uint64_t tiny(uint64_t number) {
    for (int i = 0; i < 8; i++)
        number = number * number + 1;
    return number;
}

OWN_FRAME static void chatty(void) {
    FOR_MS(200) {
        for (int i = 0; i < 10000; i++)
            sink = tiny(i);
    }
}

/* Code with a frame that calls its second argument. */
OWN_FRAME static void generate(void) {
#ifdef __x86_64__
    static const uint8_t model[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};
#else
    static const uint32_t model[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#endif
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    memcpy(code, model, sizeof model);
    __builtin___clear_cache(code, code + sizeof model);
    mprotect(code, 4096, PROT_READ | PROT_EXEC);
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx 40 stale\nnonsense\n%lx 40 script:hot loop\n", (long)code, (long)code);
    fclose(map);
    ((void (*)(int, void (*)(int)))code)(100, leaf);
    puts(path);
}

/* Its parent is gone at once. It waits for the end of its input. */
OWN_FRAME static void linger(void) {
    if (fork())
        _exit(0);
    getchar();
    heavy();
}

static void say(const char *word) {
    puts(word);
    fflush(stdout);
}

static double used_ns(int who) {
    struct rusage usage;
    getrusage(who, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e9 +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e3;
}

#define IS(name) (!strcmp(argv[1], name))

OWN_FRAME int main(int argc, char **argv) {
    count = argc > 2 ? atoi(argv[2]) : 0;
    if (IS("linger"))
        linger();
    if (IS("rest") || IS("pausing"))
        leaf(60);
    if (IS("brief"))
        opening(), children();
    if (IS("secret"))
        prctl(PR_SET_DUMPABLE, 0);
    if (IS("shares"))
        heavy(), light();
    if (IS("threads"))
        threads();
    if (IS("children") || IS("secret"))
        children();
    if (IS("recursion"))
        descend(20), ping(10);
    if (IS("deep"))
        descend(2000);
    if (IS("odd"))
        signalled(), clocked(), split(argc);
    if (IS("chatty"))
        chatty();
    if (IS("generate"))
        generate();
    if (IS("endless"))
        for (say("ready");;)
            heavy();
    if (IS("pausing"))
        say("ready"), getchar(), leaf(500), say("done"), getchar(), light();
    printf("%.0f\n", used_ns(RUSAGE_SELF) + used_ns(RUSAGE_CHILDREN));
    return 0;
}
