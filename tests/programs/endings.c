/* Calls one function, then ends as its argument says. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void step(void) {
    usleep(100);
}

int main(int argc, char **argv) {
    const char *ending = argc > 1 ? argv[1] : "";
    step();
    if (!strcmp(ending, "abort"))
        abort();
    if (!strcmp(ending, "_exit"))
        _exit(4);
    if (!strcmp(ending, "kill") || (!strcmp(ending, "kill-child") && !fork())) {
        step();
        raise(SIGKILL);
    }
    if (!strcmp(ending, "fail-child") && !fork())
        return 1;
    wait(NULL);
    return strcmp(ending, "return") ? 0 : 3;
}
