// Takes 2,000 timer signals while it loads a plugin, looks up a name and lists its callers.
#include "../work.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

enum { TICKS = 2000 };

static volatile sig_atomic_t ticks;

static void handler(int number) {
    if (ticks < TICKS)
        ticks += case_work(number) > 0;
}

int main(void) {
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    while (ticks < TICKS) {
        void *plugin = dlopen("libplugin.so", RTLD_LAZY), *callers[8];
        long (*run)(int) = dlsym(plugin, "case_plugin_run");
        if (run(0) || !backtrace(callers, 8) || dlclose(plugin))
            return 1;
    }
    puts("done");
}
