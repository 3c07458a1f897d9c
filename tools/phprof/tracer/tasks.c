#include "tools/phprof/tracer/internal.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

void tasks_of(pid_t pid, struct tids *tids) {
    struct paths names = {0};
    folder_list(path_printf("/proc/%d/task", pid).text, &names);
    tids->list.count = 0;
    for (size_t i = names.list.count; i--;)
        ARRAY_PUSH(tids->list, (pid_t)strtol(names.list.items[i], NULL, 10));
    paths_free(&names);
}

pid_t tasks_first_living(pid_t pid) {
    struct tids tids = {0};
    if (task_has_ended(task_status(pid)))
        tasks_of(pid, &tids);
    ARRAY_EACH (tid, tids.list)
        pid = task_has_ended(task_status(*tid)) ? pid : *tid;
    mem_free(tids.list.items);
    return pid;
}

/* A file of the thread alone: the process's would add up all threads. */
static struct buffer task_file(pid_t tid, const char *name) {
    struct buffer text = {0};
    file_read(path_printf("/proc/%d/task/%d/%s", tid, tid, name).text, SIZE_MAX, &text);
    return text;
}

/* What follows the colon in the line that starts with `key`, or an empty line. */
static const char *field(const struct buffer *text, const char *key) {
    const char *line = strstr(buffer_text(text), key), *colon = line ? strchr(line, ':') : NULL;
    return colon ? colon + 1 + strspn(colon + 1, " \t") : "";
}

static uint64_t number(const struct buffer *text, const char *key, int base) {
    return strtoull(field(text, key), NULL, base);
}

static pid_t last_in_line(const char *line, pid_t otherwise) {
    for (char *end; *line && *line != '\n'; line = end > line ? end : "")
        otherwise = (pid_t)strtol(line, &end, 10);
    return otherwise;
}

struct task_status task_status(pid_t tid) {
    struct buffer text = task_file(tid, "status");
    struct task_status status = {
        .state = *field(&text, "\nState:"),
        .process = (pid_t)number(&text, "\nTgid:", 10),
        .parent = (pid_t)number(&text, "\nPPid:", 10),
        .tracer = (pid_t)number(&text, "\nTracerPid:", 10),
        .own_tid = last_in_line(field(&text, "\nNSpid:"), tid),
        .user = (uid_t)number(&text, "\nUid:", 10),
        .threads = number(&text, "\nThreads:", 10),
        .seccomp_mode = (int)number(&text, "\nSeccomp:", 10),
        .seccomp_filters = (int)number(&text, "\nSeccomp_filters:", 10),
        .pending = number(&text, "\nSigPnd:", 16),
        .shared_pending = number(&text, "\nShdPnd:", 16),
        .blocked = number(&text, "\nSigBlk:", 16),
        .caught = number(&text, "\nSigCgt:", 16),
        .has_shadow_stack = !strncmp(field(&text, "\nx86_Thread_features:"), "shstk", 5),
    };
    buffer_free(&text);
    return status;
}

enum exposure task_exposure(pid_t pid, pid_t tid) {
    struct buffer children = task_file(tid, "children");
    bool is_parent = children.size;
    buffer_free(&children);
    return is_parent ? EXPOSED_AS_PARENT : tid == pid ? EXPOSED_AS_FIRST : EXPOSED_TO_NONE;
}

/* The file has "running", or a number, six arguments unless that is -1, sp and pc. */
enum activity task_activity(pid_t tid, struct system_call *call) {
    struct buffer text = task_file(tid, "syscall");
    char *rest = (char *)buffer_text(&text);
    bool is_asleep = text.size && *rest != 'r';
    *call = (struct system_call){.number = strtol(rest, &rest, 10)};
    for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->arguments); i++)
        call->arguments[i] = strtoull(rest, &rest, 16);
    bool has_stack = strtoull(rest, NULL, 16);
    buffer_free(&text);
    if (is_asleep && !has_stack)
        return ACTIVITY_NONE;
    return is_asleep && call->number >= 0 ? ACTIVITY_IN_CALL : ACTIVITY_UNKNOWN;
}

struct task_schedule task_schedule(pid_t tid) {
    struct buffer text = task_file(tid, "sched");
    char *fraction;
    uint64_t milliseconds = strtoull(field(&text, "\nse.exec_start "), &fraction, 10);
    struct task_schedule schedule = {
        .last_ran = *fraction == '.' ? milliseconds * MS + strtoull(fraction + 1, NULL, 10) : 0,
        .sleeps = number(&text, "\nnr_voluntary_switches ", 10),
    };
    buffer_free(&text);
    return schedule;
}

enum { STATE_FIELD = 3, CHILDRENS_FAULTS_FIELD = 11, CPU_FIELD = 39 };

/* Or -1. */
static long stat_field(pid_t tid, int field_number) {
    struct buffer text = task_file(tid, "stat");
    const char *at = strrchr(buffer_text(&text), ')');
    for (int i = STATE_FIELD; at && i <= field_number; i++)
        at = strchr(at + 1, ' ');
    long value = at ? strtol(at, NULL, 10) : -1;
    buffer_free(&text);
    return value;
}

bool task_has_had_children(pid_t tid) {
    return stat_field(tid, CHILDRENS_FAULTS_FIELD) > 0;
}

struct clock_pair {
    uint64_t of_cpu, monotonic;
};

/* A CPU's clock leaves out stolen time, and can be read only by running there. */
static struct clock_pair read_clock_of(int cpu) {
    cpu_set_t before, only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    if (sched_getaffinity(0, sizeof before, &before) || sched_setaffinity(0, sizeof only, &only))
        return (struct clock_pair){0};
    system_ns(CLOCK_THREAD_CPUTIME_ID); /* brings this thread's figure up to date */
    uint64_t clock = task_schedule((pid_t)syscall(SYS_gettid)).last_ran, now = now_ns();
    sched_setaffinity(0, sizeof before, &before);
    return (struct clock_pair){clock, now};
}

uint64_t task_last_ran_ns(pid_t tid, struct task_schedule schedule) {
    static __thread struct clock_pair pairs[CPU_SETSIZE]; /* they last for one tracer_run */
    int cpu = (int)stat_field(tid, CPU_FIELD);
    if (cpu < 0 || cpu >= CPU_SETSIZE || !schedule.last_ran)
        return 0;
    /* An earlier reading would miss the time stolen since, and so end the wait too soon. */
    struct clock_pair *pair = &pairs[cpu];
    if (pair->of_cpu < schedule.last_ran)
        *pair = read_clock_of(cpu);
    return pair->of_cpu ? schedule.last_ran + (pair->monotonic - pair->of_cpu) : 0;
}
