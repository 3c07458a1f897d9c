// Fibers whose handlers work, yield and work again: `fibers [threads|paused|kill|dropped]`.
// Prints the shortest and longest handler by their own clock. They switch by swapcontext, or with
// -DBOOST by Boost.Context, or with -DJUMPS by _longjmp once they have started.
#undef _FORTIFY_SOURCE
#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <string>
#include <thread>
#include <ucontext.h>
#ifdef BOOST
#include <boost/context/fiber.hpp>
#endif
#ifdef MARKS
#include <phprof.h>
#endif

#include "clock.h"

#define TIMED extern "C" __attribute__((noinline))
#define UNTIMED __attribute__((no_instrument_function))
#define NO_TAIL_CALL() __asm__ volatile("")

constexpr int FIBERS = 10, STACK = 1 << 16;
static uint64_t shortest = UINT64_MAX, longest;
static int current;

TIMED void handler(int number);

#ifdef BOOST
static boost::context::fiber fibers[FIBERS], scheduler;

UNTIMED static void start(int number) {
    fibers[number] = boost::context::fiber([number](boost::context::fiber &&from) {
        scheduler = std::move(from);
        handler(number);
        return std::move(scheduler);
    });
}

TIMED void resume(int number) {
    fibers[number] = std::move(fibers[number]).resume();
}

TIMED void yield() {
    scheduler = std::move(scheduler).resume_with(
        [](boost::context::fiber &&self) { return std::move(self); });
}
#else
static ucontext_t fibers[FIBERS], scheduler;
static char stacks[FIBERS][STACK];

#ifdef JUMPS
static jmp_buf places[FIBERS], back;

UNTIMED static void enter(int number) {
    if (!_setjmp(places[number]))
        _longjmp(back, 1);
    handler(number);
    _longjmp(back, 1);
}

TIMED void resume(int number) {
    if (!_setjmp(back))
        _longjmp(places[current = number], 1);
}

TIMED void yield() {
    if (!_setjmp(places[current]))
        _longjmp(back, 1);
}
#else
UNTIMED static void enter(int number) {
    handler(number);
    NO_TAIL_CALL();
}

TIMED void resume(int number) {
    swapcontext(&scheduler, &fibers[current = number]);
}

TIMED void yield() {
    swapcontext(&fibers[current], &scheduler);
}
#endif

UNTIMED static void start(int number) {
    getcontext(&fibers[number]);
    fibers[number].uc_stack = {stacks[number], 0, STACK};
    fibers[number].uc_link = &scheduler;
    makecontext(&fibers[number], (void (*)())enter, 1, number);
#ifdef JUMPS
    if (!_setjmp(back))
        swapcontext(&scheduler, &fibers[number]);
#endif
}
#endif

UNTIMED static inline uint64_t cpu_ns() {
    timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

UNTIMED __attribute__((always_inline)) static inline void spin(int ms) {
    for (uint64_t end = cpu_ns() + ms * UINT64_C(1000000); cpu_ns() < end;)
        for (int i = 0; i < 100000; i++)
            __asm__ volatile("");
}

TIMED void reply() {
    spin(2);
}

TIMED void handler(int number) {
    uint64_t start = now_ns();
#ifdef MARKS
    PHPROF_SCOPE("request");
    phprof_label(number % 2 ? "odd" : "even");
#endif
    __asm__ volatile("" ::"r"(number));
    spin(1);
    yield();
    spin(7);
    reply();
    uint64_t took = now_ns() - start;
    shortest = took < shortest ? took : shortest;
    longest = took > longest ? took : longest;
}

TIMED void schedule() {
    for (int number = 0; number < FIBERS; number++)
        resume(number);
    NO_TAIL_CALL();
}

int main(int count, char **words) {
    std::string how = count > 1 ? words[1] : "";
    for (int number = 0; number < FIBERS; number++)
        start(number);
    schedule();
    if (how == "kill")
        raise(SIGKILL);
#ifdef MARKS
    if (how == "paused")
        phprof_pause();
#endif
#ifdef BOOST
    for (int number = 0; how == "dropped" && number < FIBERS; number++)
        fibers[number] = {};
#endif
    if (how == "threads")
        std::thread(schedule).join();
    else if (how != "dropped")
        schedule();
#ifdef MARKS
    phprof_resume();
#endif
    printf("%.0f %.0f\n", double(shortest), double(longest));
}
