#include "shim/process/environment.h"

#include "lib/base/files.h"
#include "shim/runtime/guard.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { AUXILIARY_TYPES = 64 };

static struct paths changes; /* each is VARIABLE=value */

void environment_set(const char *variable, const char *value) {
    struct buffer entry = {0};
    buffer_printf(&entry, "%s=%s", variable, value);
    ARRAY_PUSH(changes.list, entry.bytes);
}

static void apply(struct paths *entries, char *change) {
    size_t length = strcspn(change, "=") + 1;
    ARRAY_EACH (entry, entries->list)
        if (!strncmp(*entry, change, length)) {
            *entry = change;
            return;
        }
    ARRAY_PUSH(entries->list, change);
}

/* Some runtimes find the auxiliary vector by walking past the end of the environment. */
static void add_auxiliary_vector(struct paths *words) {
    for (uintptr_t type = AT_NULL + 1; type < AUXILIARY_TYPES; type++) {
        errno = 0;
        uintptr_t value = getauxval(type);
        if (errno)
            continue;
        ARRAY_PUSH(words->list, (char *)type);
        ARRAY_PUSH(words->list, (char *)value);
    }
    ARRAY_PUSH(words->list, (char *)AT_NULL);
    ARRAY_PUSH(words->list, NULL);
}

void environment_publish(void) {
    if (!environ || !changes.list.count)
        return;
    struct paths entries = {0};
    for (char **entry = environ; *entry; entry++)
        ARRAY_PUSH(entries.list, *entry);
    ARRAY_EACH (change, changes.list)
        apply(&entries, *change);
    ARRAY_PUSH(entries.list, NULL);
    add_auxiliary_vector(&entries);
    changes.list.count = 0;
    __atomic_store_n(&environ, entries.list.items, __ATOMIC_RELEASE);
}

static void publish_job(void *unused) {
    (void)unused;
    environment_publish();
}

/* A hook in a preinit function joins the run before libc's constructor, which precedes this one. */
__attribute__((constructor)) static void publish_late(void) {
    if (changes.list.count)
        guarded(publish_job, NULL);
}
