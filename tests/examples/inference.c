#include <phprof.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *volatile weights, *volatile arena;

static char *filled(size_t size) {
    char *bytes = malloc(size);
    return bytes ? memset(bytes, 1, size) : NULL;
}

static void infer(void) {
    PHPROF_SCOPE("infer");
    usleep(2000);
}

int main(void) {
    phprof_phase("load");
    weights = filled(32 << 20);
    phprof_phase("prepare");
    arena = filled(16 << 20);
    free(arena);
    phprof_phase("warmup");
    infer();
    for (int run = 0; run < 10; run++) {
        phprof_phase("execute");
        infer();
    }
    phprof_phase(NULL);
    phprof_print(stdout, PHPROF_CSV | PHPROF_PHASES | PHPROF_MILLISECONDS);

    phprof_stats first, last;
    if (phprof_get("load", &first) && phprof_get("execute", &last)) {
        uint64_t before_kb = first.peak_rss_kb - first.peak_growth_kb;
        printf("peak memory used: %.0f KiB\n", (double)(last.peak_rss_kb - before_kb));
    }
    return 0;
}
