#include "shim/runtime/descriptors.h"

#include <sched.h>
#include <stdalign.h>
#include <stddef.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_BYTES = 32 << 10 };

struct errand {
    bool (*job)(const void *);
    const void *argument;
    bool result;
};

static int run_errand(void *argument) {
    struct errand *errand = argument;
    close(STDIN_FILENO);
    errand->result = errand->job(errand->argument);
    return 0;
}

/* A child that sends no signal when it ends is hidden from the program's wait calls. */
bool with_spare_descriptor(bool (*job)(const void *), const void *argument) {
    alignas(max_align_t) char stack[STACK_BYTES];
    struct errand errand = {job, argument, false};
    pid_t child = clone(run_errand, stack + sizeof stack, CLONE_VM | CLONE_VFORK, &errand);
    if (child > 0)
        waitpid(child, NULL, __WCLONE);
    return errand.result;
}
