static volatile int calls; // Keeps each call from being a tail call.

__attribute__((noinline)) void case_call(void (*last)(void)) {
    last();
    calls++;
}

__attribute__((noinline)) void case_through(void (*next)(void (*)(void)), void (*last)(void)) {
    next(last);
    calls++;
}
