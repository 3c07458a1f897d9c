#include "tools/phprof/sampler/census.h"

#include "collector/tables/clock.h"
#include "tools/phprof/sampler/proc.h"

#include <errno.h>
#include <stdlib.h>

/* A fork copies the events at its start, but is reported at its end. */
enum { LONGEST_FORK_NS = 2000000 };

static bool follow_thread(struct census *census, struct tasks *tasks, pid_t pid, pid_t tid) {
    struct task *task = process_task(tasks_process(tasks, pid), tid);
    if (task && task->following)
        return false;
    uint32_t following = events_follow(tasks->events, tid);
    if (!following) {
        census->failure = errno == ESRCH ? census->failure : errno;
        return false;
    }
    uint64_t now = system_ns(CLOCK_REALTIME);
    task = tasks_discover(tasks, pid, tid);
    task->following = following;
    task->passes_on = now + LONGEST_FORK_NS;
    return true;
}

static size_t follow_process(struct census *census, struct tasks *tasks, pid_t pid) {
    struct paths threads = {0};
    size_t count = 0;
    folder_list(path_printf("/proc/%d/task", pid).text, &threads);
    ARRAY_EACH (name, threads.list)
        count += follow_thread(census, tasks, pid, (pid_t)strtol(*name, NULL, 10));
    paths_free(&threads);
    return count;
}

static bool is_member(const struct tasks *tasks, pid_t pid) {
    return tasks_process(tasks, pid) || tasks_process(tasks, proc_status(pid).parent);
}

size_t census_take(struct census *census, struct tasks *tasks) {
    struct paths names = {0};
    size_t count = follow_process(census, tasks, census->first);
    if (census->finds_descendants)
        folder_list("/proc", &names);
    ARRAY_EACH (name, names.list) {
        pid_t pid = (pid_t)strtol(*name, NULL, 10);
        if (pid && pid != census->first && is_member(tasks, pid))
            count += follow_process(census, tasks, pid);
    }
    paths_free(&names);
    return count;
}
