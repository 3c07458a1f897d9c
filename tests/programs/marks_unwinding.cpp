/* Regions among exceptions, signal handlers, recursion and a name that changes in place. */
#include <csignal>
#include <phprof.h>
#include <sys/time.h>

namespace app {
__attribute__((noinline)) void thrower() {
    phprof_begin("left open");
    throw 1;
}

__attribute__((noinline)) void guarded() {
    PHPROF_SCOPE("guarded");
    thrower();
}

__attribute__((noinline)) void descend(int depth) {
    PHPROF_SCOPE("recursive");
    if (depth > 1)
        descend(depth - 1);
}
} // namespace app

static volatile sig_atomic_t signals;
static char changing[] = "name 0";

static void handle(int) {
    PHPROF_SCOPE("handler");
    signals = signals + 1;
}

int main() {
    for (int i = 0; i < 100; i++) {
        try {
            app::guarded();
        } catch (int) {
            PHPROF_SCOPE("caught");
        }
    }
    app::descend(20000);

    signal(SIGALRM, handle);
    itimerval often = {{0, 100}, {0, 100}}, never = {};
    setitimer(ITIMER_REAL, &often, nullptr);
    for (int i = 0; i < 400000; i++) {
        changing[5] = static_cast<char>('0' + i % 2);
        PHPROF_SCOPE(changing);
    }
    setitimer(ITIMER_REAL, &never, nullptr);

    phprof_stats plain, full;
    phprof_get("app::descend", &plain);
    phprof_get("app::thrower()", &full);
    printf("%d %lu %lu\n", signals, plain.calls, full.calls);
}
