// many_sites keep|unload|forbid PLUGIN...   Runs each plugin, then throws through the last one.
// With `unload` each is closed at once. With `forbid` no memory may become executable.
#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

static void throw_depth() {
    void *frames[64];
    throw backtrace(frames, 64);
}

int main(int count, char **arguments) {
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
    if (!strcmp(arguments[1], "forbid") && prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) != 0)
        return 77;
    void *plugin = nullptr;
    for (int i = 2; i < count; i++) {
        if (plugin && !strcmp(arguments[1], "unload")) {
            void *place = dlsym(plugin, "run");
            dlclose(plugin);
            // The next one must land elsewhere.
            mmap((void *)((size_t)place & -65536), 65536, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS,
                 -1, 0);
        }
        plugin = dlopen(arguments[i], RTLD_LAZY);
        ((void (*)())dlsym(plugin, "run"))();
    }
    try {
        ((void (*)(void (*)()))dlsym(plugin, "pass_on"))(throw_depth);
    } catch (int depth) {
        printf("caught at depth %d\n", depth);
    }
}
