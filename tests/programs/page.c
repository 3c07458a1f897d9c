/* Something for every part of the page: two threads, two phases, awkward names and many rows.
 * The argument is how many milliseconds nap takes. */
#include "clock.h"

#include <phprof.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static int nap_ms = 20;
static uint64_t started_ns;

__attribute__((noinline)) static void nap(void) {
    usleep(1000 * nap_ms);
}

__attribute__((noinline)) static void tick(void) {
    __asm__ volatile("");
}

__attribute__((noinline)) static void prepare(void) {
    for (int i = 0; i < 300; i++)
        tick(); /* the busiest site */
    tick();
}

/* It outlasts all before it, however often that was preempted. */
__attribute__((noinline)) static void execute(void) {
    usleep((now_ns() - started_ns) / 1000);
    for (int i = 0; i < 4; i++)
        nap();
}

__attribute__((noinline)) static void *helper(void *unused) {
    prctl(PR_SET_NAME, "<b>helper</b>");
    tick();
    return unused;
}

__attribute__((no_instrument_function)) static void mark(const char *name) {
    phprof_begin(name);
    phprof_end();
}

int main(int argc, char **argv) {
    static const char *const awkward[] = {
        "</script><script>document.title='taken'</script>",
        "<!--<script>",
        "<img src=x onerror=alert(1)>",
        "=1+1",
        "a;b",
        "\033[31mred",
        "bad\xff\"\\",
        "naïve 計測",
    };
    if (argc > 1)
        nap_ms = atoi(argv[1]);
    started_ns = now_ns();
    phprof_phase("warm <up>");
    prepare();
    for (size_t i = 0; i < sizeof awkward / sizeof *awkward; i++)
        mark(awkward[i]);
    for (int i = 0; i < 30; i++) {
        char name[32];
        snprintf(name, sizeof name, "filler %d", i);
        mark(name);
    }
    phprof_phase("measure");
    execute();
    pthread_t thread;
    pthread_create(&thread, NULL, helper, NULL);
    pthread_join(thread, NULL);
    phprof_phase(NULL);
}
