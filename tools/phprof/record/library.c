#include "tools/phprof/record/library.h"

#include "lib/base/files.h"
#include "tools/phprof/common/command.h"

#include <errno.h>
#include <stdlib.h>

/* Where the library is installed, from the command's folder. */
#ifndef LIBRARY_FOLDER
#define LIBRARY_FOLDER "../lib"
#endif

char *library_find(void) {
    static const char *const places[] = {".", LIBRARY_FOLDER};
    char *folder = realpath("/proc/self/exe", NULL), *library = NULL;
    if (!folder)
        fail("cannot find this command's own folder: /proc/self/exe: %s", strerror(errno));
    *strrchr(folder, '/') = 0;
    for (size_t i = 0; i < COUNT_OF(places) && !library; i++) {
        struct path path = path_printf("%s/%s/" LIBRARY_NAME, folder, places[i]);
        library = realpath(path.text, NULL);
    }
    if (!library)
        fail("cannot find " LIBRARY_NAME " in %s or %s/" LIBRARY_FOLDER, folder, folder);
    free(folder);
    return library;
}
