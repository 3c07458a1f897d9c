// Leaves two calls after 20 ms by a throw or a jump, and then spends 300 ms in untimed code.
// Prints the nanoseconds from before the calls to after the landing.
#include "clock.h"

#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <unistd.h>

static std::jmp_buf landing;

extern "C" __attribute__((noinline)) int inner(bool jumps) {
    usleep(20000);
    if (jumps)
        std::longjmp(landing, 1);
    throw 1;
}

int (*volatile call_inner)(bool) = inner;

extern "C" __attribute__((noinline)) int outer(bool jumps) {
    return call_inner(jumps) + 1;
}

extern "C" __attribute__((noinline)) void afterwards() {
    volatile char large[4096];
    large[0] = 0;
    usleep(large[0]);
}

int main(int, char **argv) {
    static uint64_t start = now_ns();
    try {
        if (!setjmp(landing))
            outer(!std::strcmp(argv[1], "jump"));
    } catch (int) {
        usleep(1);
    }
    long until_landing = now_ns() - start;
    usleep(300000);
    afterwards();
    std::printf("%ld\n", until_landing);
}
