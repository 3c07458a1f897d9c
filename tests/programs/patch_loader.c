/* Loads, calls and unloads a plugin, then prints how many bytes are executable and how many of
 * those are writable. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **arguments) {
    if (count != 3 || dlerror())
        return 1;
    void *plugin = NULL;
    for (int round = atoi(arguments[2]); round > 0; round--) {
        if (plugin)
            dlclose(plugin);
        plugin = dlopen(arguments[1], RTLD_NOW);
        int (*work)(int) = (int (*)(int))dlsym(plugin, "plugin_work");
        if (work(round) != (round * round + 1) * 3)
            return 1;
    }
    FILE *maps = fopen("/proc/self/maps", "r");
    unsigned long executable = 0, writable = 0, start, end;
    for (char rights[5]; fscanf(maps, "%lx-%lx %4s%*[^\n]", &start, &end, rights) == 3;) {
        executable += rights[2] == 'x' ? end - start : 0;
        writable += rights[2] == 'x' && rights[1] == 'w' ? end - start : 0;
    }
    printf("%lu %lu\n", executable, writable);
    return dlsym(RTLD_DEFAULT, "ZydisDecoderInit") != NULL;
}
