static __attribute__((noinline)) int plugin_inner(int number) {
    return number * number + 1;
}

int plugin_work(int number);

int plugin_work(int number) {
    return plugin_inner(number) * 3;
}

__attribute__((constructor)) static void plugin_start(void) {
    volatile int number = 1;
    number = plugin_inner(number);
}
