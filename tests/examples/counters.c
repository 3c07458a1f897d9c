#include <phprof.h>
#include <pthread.h>

static void relax(int sweeps) {
    for (int sweep = 0; sweep < sweeps; sweep++) {
        phprof_start(__func__);
        for (volatile int cell = 0; cell < 1000; cell++)
            continue;
        phprof_stop(__func__);
    }
}

static void *work(void *unused) {
    relax(50); /* warms this thread's cache */
    phprof_reset_thread();
    relax(1000);
    return unused;
}

int main(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);

    phprof_stats stats;
    if (phprof_get("relax", &stats))
        printf("%.0f cycles a sweep\n", stats.mean_ns * stats.cycles_per_ns);
    phprof_print_one(stdout, "relax", PHPROF_TEXT | PHPROF_CYCLES);
    phprof_print_one(stdout, "relax", PHPROF_CSV | PHPROF_CYCLES);
    return 0;
}
