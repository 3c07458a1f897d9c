// Identical functions for a compiler or linker to fold, and aliases that are one function anyway.
// With LIBRARY only the functions, with PROGRAM only main.
#define KEEP __attribute__((noinline))

extern "C" {
int often(int number);
int rare(int number);
int named(int number);
}

struct Counter {
    KEEP explicit Counter(int start);
    int up(int step);
    int onward(int step);
    int value;
};

#ifndef PROGRAM
KEEP int often(int number) {
    return number * number * 7 + number / 3;
}

KEEP int rare(int number) {
    return number * number * 7 + number / 3;
}

KEEP int named(int number) {
    return number * 11 + number / 9;
}

extern "C" int weak_name(int) __attribute__((weak, alias("named")));
extern "C" int __inner_name(int) __attribute__((alias("named")));
extern "C" int named64(int) __attribute__((alias("named")));

Counter::Counter(int start) : value(start * 13 + start / 7) {
}

KEEP int Counter::up(int step) {
    return value += step * 5;
}

KEEP int Counter::onward(int step) {
    return value += step * 5;
}
#endif

#ifdef VERSIONED
__asm__(".symver named, older@V1");
#endif

#ifndef LIBRARY
static KEEP int local_one(int number) {
    return number * number * 9 + number / 5;
}

static KEEP int local_other(int number) {
    return number * number * 9 + number / 5;
}

volatile int sink;

int main() {
    Counter counter(sink);
    sink = rare(sink) + named(sink) + local_one(sink) + counter.up(sink);
    for (int i = 0; i < 100; i++)
        sink = often(i) + local_other(i) + counter.onward(i);
}
#endif
