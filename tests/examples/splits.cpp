#include <phprof.h>
#include <unistd.h>

static void collect_garbage() {
    PHPROF_SCOPE("collect");
    phprof_begin("wait");
    usleep(20000);
    phprof_next("mark");
    {
        PHPROF_SCOPE("roots");
        for (volatile int root = 0; root < 1000000;)
            root = root + 1;
    }
} /* ends "mark" too */

int main() {
    phprof_cpu_time(1);
    phprof_keep_events(32);
    collect_garbage();

    phprof_event events[64];
    size_t count = phprof_events(events, 64);
    for (size_t i = 0; i < count; i++)
        printf("%-5s %-7s total %6.3f ms, exclusive %6.3f ms\n", events[i].is_end ? "end" : "start",
               events[i].name, events[i].total_ns / 1e6, events[i].self_ns / 1e6);

    size_t wait = phprof_find_event(events, count, "wait");
    if (wait < count)
        printf("wait used %.3f ms of CPU time\n", events[wait].cpu_ns / 1e6);
}
