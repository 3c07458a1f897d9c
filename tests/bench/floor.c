/* The floor: hooks that read the clock and do nothing else. -DUNORDERED drops the fences. */
#include <stdint.h>

static __thread volatile uint64_t last_reading __attribute__((tls_model("initial-exec")));

static inline void read_clock(void) {
#ifndef UNORDERED
    __builtin_ia32_lfence();
#endif
    last_reading = __builtin_ia32_rdtsc();
}

void __cyg_profile_func_enter(void *function, void *site) {
    (void)function, (void)site;
    read_clock();
}

void __cyg_profile_func_exit(void *function, void *site) {
    (void)function, (void)site;
    read_clock();
}
