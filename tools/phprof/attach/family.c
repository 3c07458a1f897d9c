#include "tools/phprof/attach/family.h"

#include "tools/phprof/common/command.h"
#include "tools/phprof/record/library.h"
#include "tools/phprof/sampler/proc.h"
#include "tools/phprof/tracer/tasks.h"

#include <stdlib.h>
#include <unistd.h>

enum { STRANGER = 1, RELATIVE };
enum { MOST_WARNINGS = 5 };

struct member {
    pid_t pid;
    struct tracer *tracer; /* NULL until it has been there for a while */
    bool was_tried;
};

static void add_member(struct family *family, pid_t pid) {
    map_put(&family->known, pid, RELATIVE);
    ARRAY_PUSH(family->members, (struct member){.pid = pid});
}

/* A daemon's parent may have ended before either was seen. */
static bool has_inherited(const struct family *family, pid_t pid) {
    struct buffer maps = {0};
    file_read(path_printf("/proc/%d/maps", pid).text, SIZE_MAX, &maps);
    struct tracer *tracer = strstr(buffer_text(&maps), LIBRARY_NAME) ? tracer_open(pid) : NULL;
    bool is_ours = tracer && target_occupant(tracer, family->order) == OCCUPANT_OURS;
    tracer_close(tracer);
    buffer_free(&maps);
    return is_ours;
}

/* Under --only, children record nothing, but they have the changed code until they are detached. */
static bool is_relative(struct family *family, pid_t pid, const struct map *before) {
    uint64_t known = map_get(&family->known, pid) ?: map_get(before, pid);
    map_put(&family->known, pid, known ?: STRANGER);
    if (known)
        return known == RELATIVE;
    if (pid == getpid() || pid == family->order->membership->first_pid)
        return false;
    pid_t parent = proc_status(pid).parent;
    bool is =
        (parent && is_relative(family, parent, before) && !family->order->membership->is_alone) ||
        (family->attached && has_inherited(family, pid));
    if (is)
        add_member(family, pid);
    return is;
}

static void find_members(struct family *family) {
    struct map before = family->known;
    struct paths names = {0};
    family->known = (struct map){0};
    folder_list("/proc", &names);
    ARRAY_EACH (name, names.list) {
        pid_t pid = (pid_t)strtol(*name, NULL, 10);
        if (pid)
            is_relative(family, pid, &before);
    }
    paths_free(&names);
    map_free(&before);
}

static void warn_of(struct family *family, const struct member *member, const char *consequence) {
    if (family->left_out++ < MOST_WARNINGS)
        warn_user("process %d (%s) %s; %s", member->pid, proc_status(member->pid).name,
                  tracer_cause(member->tracer), consequence);
}

static bool attach(struct family *family, struct member *member) {
    struct tracer *tracer = member->tracer;
    member->was_tried = true;
    if (tracer_trouble(tracer) || target_occupant(tracer, family->order) == OCCUPANT_OTHER)
        return false;
    if (!containers_add(&family->containers, member->pid, &family->order->membership->run))
        return tracer_is_there(tracer) &&
               tracer_fail(tracer, TROUBLE_REFUSED,
                           "sees neither " TMPFS_FOLDER " nor the run's folder");
    bool is_attached = target_attach(tracer, member->pid, family->order);
    family->attached += is_attached;
    return is_attached;
}

static void attach_or_warn(struct family *family, struct member *member) {
    if (!attach(family, member) && tracer_trouble(member->tracer) != TROUBLE_GONE)
        warn_of(family, member, "its calls are not counted");
}

enum trouble family_begin(struct family *family, const struct order *order) {
    *family = (struct family){.order = order};
    add_member(family, order->first);
    struct tracer *tracer = family->members.items->tracer = tracer_open(order->first);
    if (tracer_trouble(tracer) == TROUBLE_GONE ||
        (!tracer_trouble(tracer) && target_occupant(tracer, order) == OCCUPANT_OTHER)) {
        buffer_add_text(&family->first_cause, tracer_cause(tracer));
        return TROUBLE_GONE;
    }
    enum trouble trouble =
        attach(family, family->members.items) ? TROUBLE_NONE : tracer_trouble(tracer);
    buffer_add_text(&family->first_cause, tracer_cause(tracer));
    return trouble;
}

void family_add_descendants(struct family *family) {
    find_members(family);
    for (size_t i = 1; i < family->members.count; i++) {
        struct member *member = &family->members.items[i];
        member->tracer = tracer_open(member->pid);
        attach_or_warn(family, member);
    }
}

static bool lives(pid_t pid) {
    return !task_has_ended(task_status(tasks_first_living(pid)));
}

/* A tracer stays with one image. A process that has called exec counts as new. */
static void forget_ended(struct family *family) {
    size_t kept = 0;
    ARRAY_EACH (member, family->members) {
        if (member->tracer && !tracer_is_there(member->tracer)) {
            tracer_close(member->tracer);
            *member = (struct member){.pid = member->pid};
        }
        if (member->tracer || lives(member->pid))
            family->members.items[kept++] = *member;
    }
    family->members.count = kept;
}

void family_follow(struct family *family) {
    forget_ended(family);
    ARRAY_EACH (member, family->members) {
        bool is_wanted =
            !family->order->membership->is_alone || member->pid == family->order->first;
        if (!member->tracer)
            member->tracer = tracer_open(member->pid);
        else if (!member->was_tried && is_wanted)
            attach_or_warn(family, member);
    }
    find_members(family);
}

bool family_has_first(const struct family *family) {
    return map_get(&family->known, family->order->first) == RELATIVE && lives(family->order->first);
}

static void detach(struct family *family, struct member *member) {
    if (!member->tracer)
        member->tracer = tracer_open(member->pid);
    if (!target_detach(member->tracer, family->order) && tracer_is_there(member->tracer))
        warn_of(family, member, "it goes on recording until it is attached to again");
    tracer_close(member->tracer);
}

/* Once a process is free, so are the children that it forks. */
void family_end(struct family *family) {
    bool some_were_ours = true;
    family->left_out = 0;
    for (size_t done = 0; some_were_ours; find_members(family)) {
        some_were_ours = !done;
        for (; done < family->members.count; done++) {
            struct member *member = &family->members.items[done];
            some_were_ours |= has_inherited(family, member->pid);
            detach(family, member);
        }
    }
    containers_deliver(&family->containers, &family->order->membership->run);
    mem_free(family->members.items);
    map_free(&family->known);
}
