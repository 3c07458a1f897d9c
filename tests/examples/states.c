#include <phprof.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const states[] = {"decode", "allocate", "encode"};

static void translate(void) {
    for (unsigned state = 0; state < 3; state++) {
        phprof_next(states[state]);
        usleep(100 * (state + 1));
    }
    phprof_end();
}

static void print_states(void) {
    for (unsigned state = 0; state < 3; state++)
        phprof_print_one(stdout, states[state], PHPROF_TEXT | PHPROF_MICROSECONDS);
}

int main(void) {
    atexit(print_states);
    for (int run = 0; run < 20; run++)
        translate();
    return 0;
}
