// Follows its arguments in order. local:, global: and deep: open a library, memfd: a copy of it,
// and deleted: opens it after removing it. call: calls a function of the last one ten times.
// To make an earlier one the last again, open it again.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static void *open_descriptor(int fd) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    void *library = dlopen(path, RTLD_LAZY);
    close(fd);
    return library;
}

static void *open_copy(const char *path) {
    int fd = memfd_create("copy.so", 0);
    sendfile(fd, open(path, O_RDONLY), NULL, 1 << 30);
    return open_descriptor(fd);
}

static void *open_deleted(const char *path) {
    int fd = open(path, O_RDONLY);
    unlink(path);
    return open_descriptor(fd);
}

__attribute__((noinline)) void call(int (*function)(void)) {
    for (int i = 0; i < 10; i++)
        printf("%d", function());
}

static void compare(void *library) {
    void *(*taken)(void) = dlsym(library, "address_of_pick");
    printf(" same %d ", taken() == dlsym(library, "pick"));
}

int main(int argc, char **argv) {
    void *library = NULL;
    for (int i = 1; i < argc; i++) {
        char *object = argv[i], *verb = strsep(&object, ":");
        if (!strcmp(verb, "call"))
            call(dlsym(library, object));
        else if (!strcmp(verb, "version"))
            call(dlvsym(library, "pick", object));
        else if (!strcmp(verb, "compare"))
            compare(library);
        else if (!strcmp(verb, "chdir"))
            printf("%d ", chdir(object));
        else if (!strcmp(verb, "memfd"))
            library = open_copy(object);
        else if (!strcmp(verb, "deleted"))
            library = open_deleted(object);
        else
            library = dlopen(object, RTLD_LAZY | (!strcmp(verb, "global") ? RTLD_GLOBAL : 0) |
                                         (!strcmp(verb, "deep") ? RTLD_DEEPBIND : 0));
    }
}
