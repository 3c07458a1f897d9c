__attribute__((noinline)) long case_flavor(void) {
    return 2;
}

__attribute__((noinline)) long case_plugin_run(void) {
    return case_flavor() * 10;
}
