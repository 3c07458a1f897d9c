/* Every mark, as C99 or C++11; as a program, or with -DPLUGIN=name as a plugin. */
#include <phprof.h>

#ifdef __cplusplus
extern "C"
#endif
    int
    marked(void);

#define QUOTED(name) #name
#define NAME_OF(name) QUOTED(name)
#ifndef PLUGIN
#define PLUGIN program
#endif

__attribute__((constructor)) static void construct(void) {
    PHPROF_SCOPE("constructor");
}

int marked(void) {
    struct phprof_stats stats;
    phprof_event events[4];
    phprof_phase("phase");
    phprof_pause();
    phprof_resume();
    for (int i = 0; i < 10; i++) {
        PHPROF_SCOPE("outer");
        PHPROF_SCOPE("inner");
        phprof_start("timer");
        phprof_begin(NAME_OF(PLUGIN));
        phprof_next("next");
        phprof_end();
        phprof_stop("timer");
#ifndef FIRST_VERSION
        phprof_span span = phprof_span_begin("span");
        phprof_count("counter", i);
        phprof_span_end(span);
#endif
    }
    return phprof_get("next", &stats) + phprof_print(stdout, PHPROF_CSV) +
           (phprof_find_event(events, phprof_events(events, 4), "next") != 0);
}

int main(void) {
    return marked();
}
