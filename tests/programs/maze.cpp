// Walks a random call tree, and leaves calls in the ways that its argument names. It prints, by its
// own books, the calls along each edge and the CPU time that each function spent by itself.
// Built as a library, main and all, so that its calls go through symbols.
#include <alloca.h>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#define UNSEEN static inline __attribute__((always_inline, no_instrument_function))

enum { ROOMS = 6, OUTSIDE = ROOMS, DEEPEST = 7, WALKS = 150, WORK_NS = 40000 };

struct Path {
    int caller, depth;
    bool may_throw;
    sigjmp_buf *landing;
};

typedef int Room(const Path *);
extern "C" Room room0, room1, room2, room3, room4, room5;

static const char *ways;
static long calls[ROOMS + 1][ROOMS], own_ns[ROOMS];
static const Path *interrupted;

UNSEEN unsigned pick(unsigned count) {
    static unsigned long long state = 1;
    state = state * 6364136223846793005ULL + 1;
    return (unsigned)(state >> 33) % count;
}

UNSEEN bool tries(const char *way, unsigned one_in) {
    return std::strstr(ways, way) && !pick(one_in);
}

UNSEEN long cpu_ns() {
    timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

UNSEEN void work(int room) {
    long start = cpu_ns(), now;
    while ((now = cpu_ns()) - start < WORK_NS * (room + 1L))
        continue;
    own_ns[room] += now - start;
}

UNSEEN void go_on(const Path &path) {
    static Room *const rooms[] = {room0, room1, room2, room3, room4, room5};
    rooms[pick(ROOMS)](&path);
}

struct Cleanup {
    int room, depth;
    __attribute__((always_inline, no_instrument_function)) ~Cleanup() {
        work(room);
        go_on({room, depth, false, nullptr});
    }
};

UNSEEN void branch(Path path) {
    if (tries("throw", 4)) {
        try {
            path.may_throw = true;
            go_on(path);
        } catch (int) {
        }
    } else if (tries("cleanup", 4)) {
        Cleanup cleanup{path.caller, path.depth};
        path.landing = nullptr;
        go_on(path);
    } else if (tries("signal", 4)) {
        path.may_throw = false;
        interrupted = &path;
        std::raise(SIGUSR1);
    } else {
        go_on(path);
    }
}

#define ROOM(number)                                                                               \
    __attribute__((noinline)) int room##number(const Path *from) {                                 \
        calls[from->caller][number]++;                                                             \
        Path path = {number, from->depth + 1, from->may_throw, from->landing};                     \
        sigjmp_buf landing;                                                                        \
        work(number);                                                                              \
        if (tries("alloca", 2))                                                                    \
            *(volatile char *)alloca(1 + pick(4000)) = 0;                                          \
        if (path.may_throw && tries("throw", 4))                                                   \
            throw 1;                                                                               \
        if (path.landing && tries("jump", 4))                                                      \
            siglongjmp(*path.landing, 1);                                                          \
        for (volatile unsigned left = path.depth < DEEPEST ? pick(3) : 0; left; left = left - 1) { \
            Path onward = path;                                                                    \
            if (tries("jump", 4))                                                                  \
                onward.landing = &landing;                                                         \
            if (!sigsetjmp(landing, 1))                                                            \
                branch(onward);                                                                    \
            work(number);                                                                          \
        }                                                                                          \
        return 0;                                                                                  \
    }

ROOM(0)
ROOM(1)
ROOM(2)
ROOM(3)
ROOM(4)
ROOM(5)

__attribute__((no_instrument_function)) static void handle(int) {
    go_on(*interrupted);
}

// Its signal stack lies above the calls that it interrupts.
extern "C" __attribute__((no_instrument_function)) int main(int, char **argv) {
    char signal_stack[1 << 18];
    stack_t stack = {signal_stack, 0, sizeof signal_stack};
    struct sigaction action = {};
    ways = argv[1];
    action.sa_handler = handle;
    action.sa_flags = SA_NODEFER | (std::strstr(ways, "altstack") ? SA_ONSTACK : 0);
    if (sigaltstack(&stack, nullptr) || sigaction(SIGUSR1, &action, nullptr))
        return 1;
    for (int i = 0; i < WALKS; i++)
        go_on({OUTSIDE, 0, false, nullptr});
    for (int room = 0; room < ROOMS; room++) {
        std::printf("%ld", own_ns[room]);
        for (const auto &from : calls)
            std::printf(" %ld", from[room]);
        std::puts("");
    }
    return 0;
}
