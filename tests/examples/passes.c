#include <phprof.h>
#include <unistd.h>

static void compile(int functions) {
    phprof_start("parse");
    usleep(2000);
    phprof_stop("parse");
    for (int i = 0; i < functions; i++) {
        phprof_start("optimize");
        usleep(1000);
        phprof_start("emit"); /* overlaps, but does not nest */
        phprof_stop("optimize");
        usleep(500);
        phprof_stop("emit");
    }
}

int main(void) {
    compile(1); /* the prelude, which is not of interest */
    phprof_reset();
    compile(10);
    phprof_print(stdout, PHPROF_TEXT | PHPROF_SECONDS);
    return 0;
}
