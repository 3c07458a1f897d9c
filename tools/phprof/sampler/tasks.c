#include "tools/phprof/sampler/tasks.h"

#include "collector/tables/clock.h"
#include "tools/phprof/sampler/proc.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

enum { THREADS_KEPT = 256 };

struct live_process *tasks_process(const struct tasks *tasks, pid_t pid) {
    struct live_process *process;
    HASH_FIND_INT(tasks->processes, &pid, process);
    return process;
}

struct task *process_task(const struct live_process *process, pid_t tid) {
    struct task *task = NULL;
    if (process)
        HASH_FIND_INT(process->tasks, &tid, task);
    return task;
}

static struct process *record_of(const struct live_process *process) {
    return process->image.processes.items;
}

static void set_name(struct task *task, const char *name) {
    snprintf(task->name, sizeof task->name, "%s", name);
}

static struct task *add_task(struct live_process *process, pid_t tid, const char *name) {
    struct task *task = mem_zeroed(1, sizeof *task);
    task->tid = tid;
    set_name(task, name);
    HASH_ADD_INT(process->tasks, tid, task);
    return task;
}

static void begin_image(const struct tasks *tasks, struct live_process *process, pid_t parent,
                        const char *program, uint64_t time) {
    struct process record = tasks->model;
    record.is_first = record.pid == (uint32_t)process->pid;
    record.pid = process->pid;
    record.parent_pid = parent;
    record.program = program;
    record.started_unix_ns = (int64_t)time;
    ARRAY_PUSH(process->image.processes, record);
}

static struct live_process *add_process(struct tasks *tasks, pid_t pid, pid_t parent,
                                        const char *program, uint64_t time) {
    struct live_process *process = mem_zeroed(1, sizeof *process);
    process->pid = pid;
    process->space = (struct address_space){&tasks->files, tasks->board, {pid}, .since = time};
    begin_image(tasks, process, parent, program, time);
    HASH_ADD_INT(tasks->processes, pid, process);
    return process;
}

/* As in the library's records, a program goes by the link that it was started through. */
static const char *program_name(struct tasks *tasks, const char *file, const char *name) {
    struct path link = path_printf("%.*s%s", (int)(path_name(file) - file), file, name);
    bool is_link = strcmp(link.text, file) != 0 && file_identity(link.text) &&
                   file_identity(link.text) == file_identity(file);
    return profile_string(tasks->files.profile, is_link ? link.text : *file ? file : name);
}

static void check_for_hooks(struct tasks *tasks, const struct address_space *space) {
    tasks->met_hooks_or_marks |= space->has_hooks_or_marks && space->library.file;
}

/* Its start is not known exactly, but it is no older than the first process. */
static struct live_process *discover_process(struct tasks *tasks, pid_t pid) {
    struct proc_status status = proc_status(pid);
    struct live_process *process = add_process(
        tasks, pid, status.parent, program_name(tasks, proc_program(pid).text, status.name),
        tasks->model.started_unix_ns);
    uint64_t used_ns = proc_cpu_ns(pid), missed_ns = tasks->is_attached ? 0 : used_ns;
    record_of(process)->unrecorded_ns = (double)missed_ns;
    process->cpu_ns = process->earlier_images_ns = used_ns - missed_ns;
    const struct live_process *parent = tasks_process(tasks, status.parent);
    if (parent && record_of(parent)->program == record_of(process)->program)
        space_descend(&process->space, &parent->space);
    space_read_maps(&process->space);
    check_for_hooks(tasks, &process->space);
    return process;
}

struct task *tasks_expect(struct tasks *tasks, pid_t pid) {
    struct live_process *process =
        add_process(tasks, pid, getppid(), "", system_ns(CLOCK_REALTIME));
    process->is_only_forked = true;
    return add_task(process, pid, "");
}

struct task *tasks_discover(struct tasks *tasks, pid_t pid, pid_t tid) {
    struct live_process *process = tasks_process(tasks, pid);
    struct task *task = process_task(process, tid);
    return task ? task
                : add_task(process ? process : discover_process(tasks, pid), tid,
                           proc_status(tid).name);
}

static void add_thread_record(const struct tasks *tasks, struct profile *records,
                              const struct task *task) {
    if (task->tally.subtotals.count)
        records_add_thread(records, task->tid, profile_string(tasks->files.profile, task->name), 1,
                           &task->tally);
}

static void end_task(struct tasks *tasks, struct live_process *process, struct task *task) {
    if (process->image.threads.count < THREADS_KEPT || task->tid == process->pid) {
        add_thread_record(tasks, &process->image, task);
    } else if (task->tally.subtotals.count) {
        thread_tally_merge(&process->pool, &task->tally);
        const char *name = profile_string(tasks->files.profile, task->name);
        process->pool_name = !process->pooled++ || process->pool_name == name ? name : "";
    }
    HASH_DEL(process->tasks, task);
    thread_tally_free(&task->tally);
    mem_free(task);
}

static void add_image_record(const struct tasks *tasks, struct profile *records,
                             const struct live_process *process, enum ending ending,
                             uint64_t time) {
    records_append(records, &process->image);
    struct process *record = &records->processes.items[records->processes.count - 1];
    record->ending = ending;
    record->wall_ns = (double)ticks_between(record->started_unix_ns, time);
    record->cpu_ns = (double)ticks_between(process->earlier_images_ns, process->cpu_ns);
    for (const struct task *task = process->tasks; task; task = task->hh.next)
        add_thread_record(tasks, records, task);
    records_add_thread(records, 0, process->pool_name, process->pooled, &process->pool);
}

/* A fork that was never sampled gets no record. Its time goes to its next image, if it has one. */
static void end_image(struct tasks *tasks, struct live_process *process, enum ending ending,
                      uint64_t time) {
    struct profile records = {0};
    for (struct task *task = process->tasks, *next; task; task = next) {
        next = task->hh.next;
        end_task(tasks, process, task);
    }
    add_image_record(tasks, &records, process, ending, time);
    if (records.threads.count || !process->is_only_forked) {
        ledger_add(&tasks->ledger, &records, tasks->files.profile);
        process->earlier_images_ns = MAX(process->earlier_images_ns, process->cpu_ns);
    }
    profile_free(&records);
    profile_free(&process->image);
    thread_tally_free(&process->pool);
    process->pooled = 0;
    space_clear(&process->space);
}

static void end_process(struct tasks *tasks, struct live_process *process, uint64_t time) {
    end_image(tasks, process, ENDING_EXITED, time);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table holds this process. */
    HASH_DEL(tasks->processes, process);
    mem_free(process);
}

/* A setuid program seems to exit as it starts. The first process is then found again. */
static void take_exit(struct tasks *tasks, const struct record *record) {
    struct live_process *process = tasks_process(tasks, record->pid);
    struct task *task = process_task(process, record->tid);
    if (!task)
        return;
    process->is_only_forked |= process->awaits_program && record_of(process)->is_first;
    end_task(tasks, process, task);
    if (!process->tasks)
        end_process(tasks, process, record->time);
}

static void take_fork(struct tasks *tasks, const struct live_process *from,
                      const struct task *parent, const struct record *record) {
    struct live_process *process = tasks_process(tasks, record->child.pid);
    if (process_task(process, record->child.tid))
        return;
    if (!process) {
        process = add_process(tasks, record->child.pid, from->pid, record_of(from)->program,
                              record->time);
        process->is_only_forked = true;
        space_descend(&process->space, &from->space);
        space_copy_regions(&process->space, &from->space);
    }
    struct task *task = add_task(process, record->child.tid, parent->name);
    task->following = record->time >= parent->passes_on ? parent->following : 0;
}

/* The thread that calls exec takes the pid as its id, and the others are gone. */
static void take_exec(struct tasks *tasks, struct live_process *process, const struct task *task,
                      const struct record *record) {
    if (process->awaits_program)
        return;
    struct task before = *task;
    pid_t parent = (pid_t)record_of(process)->parent_pid;
    end_image(tasks, process, ENDING_REPLACED, record->time);
    begin_image(tasks, process, parent, profile_string(tasks->files.profile, record->name.text),
                record->time);
    process->is_only_forked = false;
    process->awaits_program = true;
    struct task *after = add_task(process, process->pid, record->name.text);
    after->following = before.following ? before.following : record->following;
}

/* After an exec, the program's file is the first to be mapped. */
static void take_mapping(struct tasks *tasks, struct live_process *process, const struct task *task,
                         const struct record *record) {
    if (process->awaits_program && record->code.inode) {
        record_of(process)->program = program_name(tasks, record->code.path, task->name);
        process->awaits_program = false;
    }
    space_map(&process->space, &record->code);
    check_for_hooks(tasks, &process->space);
}

/* A thread may have been followed although it had inherited events. The newer ones then go. */
static void take_sample(struct tasks *tasks, struct live_process *process, struct task *task,
                        const struct record *record) {
    static struct stack stack;
    if (task->following && task->following != record->following)
        events_drop(tasks->events, MAX(task->following, record->following));
    if (!task->following || record->following < task->following)
        task->following = record->following;
    stack_unwind(&stack, &process->space, &record->sample, record->time);
    tally_add(&tasks->tally, &task->tally, &stack, &record->sample);
    if (record->time > process->read_at)
        process->cpu_ns += record->sample.weight_ns;
}

void tasks_take(struct tasks *tasks, const struct record *record) {
    if (record->pid <= 0 || (record->type == PERF_RECORD_SAMPLE && !record->following))
        return;
    if (record->type == PERF_RECORD_EXIT)
        return take_exit(tasks, record);
    struct task *task = tasks_discover(tasks, record->pid, record->tid);
    struct live_process *process = tasks_process(tasks, record->pid);
    if (record->type == PERF_RECORD_SAMPLE)
        take_sample(tasks, process, task, record);
    else if (record->type == PERF_RECORD_MMAP2)
        take_mapping(tasks, process, task, record);
    else if (record->type == PERF_RECORD_FORK)
        take_fork(tasks, process, task, record);
    else if (record->type == PERF_RECORD_COMM && record->name.by_exec)
        take_exec(tasks, process, task, record);
    else if (record->type == PERF_RECORD_COMM)
        set_name(task, record->name.text);
}

/* A process that has just gone may still have records on their way, so it ends at a second miss. */
void tasks_read_clocks(struct tasks *tasks) {
    for (struct live_process *process = tasks->processes, *next; process; process = next) {
        uint64_t now = system_ns(CLOCK_REALTIME), cpu_ns = proc_cpu_ns(process->pid);
        next = process->hh.next;
        if (cpu_ns) {
            process->cpu_ns = cpu_ns;
            process->read_at = now;
        } else if (process->was_missed) {
            end_process(tasks, process, MAX(process->read_at, process->space.since));
            continue;
        }
        process->was_missed = !cpu_ns && !proc_exists(process->pid);
    }
}

void tasks_list(const struct tasks *tasks, struct profile *records) {
    records_append(records, &tasks->ledger.kept);
    records_append(records, &tasks->ledger.pooled);
    for (const struct live_process *process = tasks->processes; process; process = process->hh.next)
        add_image_record(tasks, records, process, ENDING_RUNNING, system_ns(CLOCK_REALTIME));
}
