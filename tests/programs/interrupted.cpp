// Unwinds from signals that land in hot, short functions, and so in their thunks if they have any.
// Build with -fnon-call-exceptions.
#include <csignal>
#include <cstdio>
#include <sys/time.h>
#include <unwind.h>

static volatile sig_atomic_t ticks, lost;

extern "C" __attribute__((noipa)) int load(const int *from) {
    return *from * 3 + 100000;
}

int main();

static _Unwind_Reason_Code find_main(_Unwind_Context *context, void *found) {
    *static_cast<bool *>(found) |=
        _Unwind_GetRegionStart(context) == reinterpret_cast<_Unwind_Ptr>(&main);
    return _URC_NO_REASON;
}

static void on_tick(int) {
    bool found = false;
    _Unwind_Backtrace(find_main, &found);
    lost = lost + !found;
    ticks = ticks + 1;
}

static void on_fault(int) {
    throw 1;
}

int main() {
    struct sigaction fault = {};
    fault.sa_handler = on_fault;
    fault.sa_flags = SA_NODEFER;
    sigaction(SIGSEGV, &fault, nullptr);
    int caught = 0;
    for (int i = 0; i < 1000000; i++) {
        try {
            load(i % 100000 ? &i : nullptr);
        } catch (int) {
            caught++;
        }
    }
    signal(SIGALRM, on_tick);
    itimerval often = {{0, 200}, {0, 200}};
    setitimer(ITIMER_REAL, &often, nullptr);
    while (ticks < 1000)
        load(&caught);
    signal(SIGALRM, SIG_IGN);
    printf("%d caught, %d stacks cut short\n", caught, lost);
}
