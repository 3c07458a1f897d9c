/* A loop of marks: `marks WHICH COUNT`. The floor calls the two hooks in their place. */
#include <phprof.h>
#include <stdlib.h>
#include <string.h>

void __cyg_profile_func_enter(void *function, void *site);
void __cyg_profile_func_exit(void *function, void *site);

static char buffer[] = "compile_unit_0";

/* The clobber stands for the program's own work, so no mark's test can leave the loop. */
#define LOOP(which, before, after)                                                                 \
    for (long left = strcmp(arguments[1], which) ? 0 : atol(arguments[2]); left; left--) {         \
        before;                                                                                    \
        __asm__ volatile("" ::: "memory");                                                         \
        after;                                                                                     \
    }

int main(int count, char **arguments) {
    if (count != 3)
        return 2;
#ifdef FLOOR
    LOOP("floor", __cyg_profile_func_enter(buffer, buffer), __cyg_profile_func_exit(buffer, buffer))
#else
    LOOP("literal", phprof_begin("compile_unit"), phprof_end())
    LOOP("scope", PHPROF_SCOPE("compile_unit"), )
    LOOP("buffer", buffer[sizeof buffer - 2] = (char)('0' + left % 4);
         phprof_begin(buffer), phprof_end())
    LOOP("next", phprof_next("parse"), phprof_next("check"))
    LOOP("timer", phprof_start("compile_unit"), phprof_stop("compile_unit"))
    LOOP("span", phprof_span span = phprof_span_begin("request"), phprof_span_end(span))
    LOOP("count", phprof_count("tokens", 1), phprof_count("bytes", 17))
#endif
    return 0;
}
