/* Runs `marked` of each plugin in turn. Each is unloaded, so the next is likely to take its place.
 */
#include <dlfcn.h>

int main(int count, char **paths) {
    for (int i = 1; i < count; i++) {
        void *plugin = dlopen(paths[i], RTLD_NOW);
        if (!plugin)
            return 1;
        ((int (*)(void))dlsym(plugin, "marked"))();
        dlclose(plugin);
    }
    return 0;
}
