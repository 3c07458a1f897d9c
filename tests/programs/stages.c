/* Runs FUNCTIONS stages of equal work, of which the first does PERCENT of that.
 *   stages FUNCTIONS CALLS STEPS PERCENT */
#include <stdlib.h>

static volatile unsigned long sink;

#define STAGE(number)                                                                              \
    __attribute__((noinline)) static void stage_##number(long steps) {                             \
        unsigned long state = sink;                                                                \
        while (steps--)                                                                            \
            state = state * state + 1##number;                                                     \
        sink = state;                                                                              \
    }
#define NAME(number) stage_##number,
#define TEN(each, tens)                                                                            \
    each(tens##0) each(tens##1) each(tens##2) each(tens##3) each(tens##4) each(tens##5)            \
        each(tens##6) each(tens##7) each(tens##8) each(tens##9)
#define FIFTY(each) TEN(each, 0) TEN(each, 1) TEN(each, 2) TEN(each, 3) TEN(each, 4)

FIFTY(STAGE)
static void (*const stages[])(long) = {FIFTY(NAME)};

int main(int argc, char **argv) {
    if (argc != 5)
        return 2;
    long functions = atol(argv[1]), calls = atol(argv[2]), steps = atol(argv[3]);
    long first_steps = steps * atol(argv[4]) / 100;
    for (long call = 0; call < calls; call++)
        for (long stage = 0; stage < functions; stage++)
            stages[stage](stage ? steps : first_steps);
    return 0;
}
