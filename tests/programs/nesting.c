// With "ever-slower", each call of `inner` is its slowest so far. Otherwise `walk` is reached
// deeply from one caller, and without recursion from another.
#include <string.h>

#define KEEP __attribute__((noinline))

static volatile int sink;

KEEP void inner(int rounds) {
    for (int i = 0; i < rounds; i++)
        sink++;
}

KEEP void outer(int rounds) {
    inner(rounds);
    sink++;
}

KEEP void walk(int depth) {
    for (int i = 0; i < 2000; i++)
        sink++;
    if (depth)
        walk(depth - 1);
    sink++;
}

KEEP void deep(void) {
    walk(49);
    sink++;
}

KEEP void shallow(void) {
    walk(0);
    sink++;
}

int main(int argc, char **argv) {
    for (int i = 0; i < 200; i++) {
        if (argc > 1 && !strcmp(argv[1], "ever-slower")) {
            outer(20 * i);
        } else {
            deep();
            shallow();
        }
    }
}
