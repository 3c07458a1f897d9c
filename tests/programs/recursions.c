/* Direct and mutual recursion. Every function does some work of its own. */
static volatile unsigned sink;

#define WORK                                                                                       \
    for (int step = 0; step < 2000; step++)                                                        \
    sink++

static void odd(int depth);

static void leaf(void) {
    WORK;
}

static void direct(int depth) {
    WORK;
    depth ? direct(depth - 1) : leaf();
}

static void even(int depth) {
    WORK;
    depth ? odd(depth - 1) : leaf();
}

static void odd(int depth) {
    WORK;
    even(depth - 1);
}

int main(void) {
    for (int round = 0; round < 3; round++) {
        direct(10);
        even(10);
    }
    return 0;
}
