/* The floor: hooks that read the clock and do nothing else. -DUNORDERED drops the fences. */
#include "counter.h"

static __thread volatile uint64_t last_reading __attribute__((tls_model("initial-exec")));

static inline void read_clock(void) {
#ifdef UNORDERED
    last_reading = counter_unordered();
#else
    last_reading = counter_fenced();
#endif
}

void __cyg_profile_func_enter(void *function, void *site) {
    (void)function, (void)site;
    read_clock();
}

void __cyg_profile_func_exit(void *function, void *site) {
    (void)function, (void)site;
    read_clock();
}
