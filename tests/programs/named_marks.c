/* Uses each argument as the name of a phase, a timer and a region, and the last for its thread. */
#include <phprof.h>
#include <sys/prctl.h>

int main(int argc, char **argv) {
    prctl(PR_SET_NAME, argv[argc - 1]);
    for (int i = 1; i < argc; i++) {
        phprof_phase(argv[i]);
        phprof_start(argv[i]);
        for (int repeat = 0; repeat < i; repeat++) {
            phprof_begin(argv[i]); /* main begins a region */
            phprof_begin("inner");
            phprof_end();
            phprof_end();
        }
        phprof_stop(argv[i]);
    }
    phprof_phase(NULL);
    return 0;
}
