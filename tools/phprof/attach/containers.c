#include "tools/phprof/attach/containers.h"

#include "collector/runs/recovery.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

struct container {
    uint64_t identity; /* of its /dev/shm */
    int tmpfs, ipc;
};

bool containers_add(struct containers *containers, pid_t pid, const struct run *run) {
    struct path tmpfs = path_printf("/proc/%d/root" TMPFS_FOLDER, pid);
    uint64_t identity = file_identity(tmpfs.text);
    ARRAY_EACH (container, containers->list)
        if (container->identity == identity)
            return true;
    if (!identity)
        return file_identity(path_printf("/proc/%d/root%s", pid, run->folder).text) ==
               run->identity;
    ARRAY_PUSH(containers->list,
               (struct container){
                   identity, open(tmpfs.text, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
                   open(path_printf("/proc/%d/ns/ipc", pid).text, O_RDONLY | O_CLOEXEC)});
    return true;
}

/* The usual path also serves processes that outlive this one. */
static void enter(const struct container *container) {
    static struct path folder;
    folder = path_printf("/proc/%d/fd/%d", getpid(), container->tmpfs);
    tmpfs_folder = container->identity == file_identity(TMPFS_FOLDER) ? TMPFS_FOLDER : folder.text;
    setns(container->ipc, CLONE_NEWIPC);
}

void containers_enter_first(const struct containers *containers) {
    if (containers->list.count)
        enter(containers->list.items);
}

void containers_deliver(struct containers *containers, const struct run *run) {
    ARRAY_EACH (container, containers->list) {
        enter(container);
        recovery_finish_run(run, 0, NULL);
    }
    mem_free(containers->list.items);
}
