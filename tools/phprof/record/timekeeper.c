#include "tools/phprof/record/timekeeper.h"

#include "collector/tables/clock.h"
#include "tools/phprof/record/aside.h"
#include "tools/phprof/record/readings.h"
#include "tools/phprof/sampler/proc.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define LONGEST_LINGERING_NS (5 * SECOND)
#define LONGEST_START_NS (500 * MS) /* of a process, until it has tables */

/* It may use this share of a core, and more in proportion for intervals under a second. Where a
 * reading costs more, intervals are longer. */
#define USUAL_SHARE 0.015
#define LARGEST_SHARE 0.25
#define MOST_SAVED_NS 500e6 /* for the rounds in which logs are coarsened */
#define FIRST_NS_PER_BYTE 2.0

struct budget {
    double share;
    double credit_ns;
    double ns_per_byte; /* of tables, in the last round that read any */
    uint64_t at_unix_ns, cpu_ns;
};

/* Returns the CPU time that was used since the last call. */
static double settle(struct budget *budget) {
    uint64_t now = system_ns(CLOCK_REALTIME), cpu_ns = system_ns(CLOCK_PROCESS_CPUTIME_ID);
    double used_ns = (double)(cpu_ns - budget->cpu_ns);
    budget->credit_ns += budget->share * (double)ticks_between(budget->at_unix_ns, now) - used_ns;
    budget->at_unix_ns = now;
    budget->cpu_ns = cpu_ns;
    return used_ns;
}

static uint64_t moment_before(const struct grid *grid, uint64_t unix_ns) {
    return unix_ns - ticks_between(grid->start_unix_ns, unix_ns) % grid->step_ns;
}

/* Returns the moment of the next round. A round that is far past its moment would put calls into an
 * interval that had ended before them, so it is left to the next. */
static uint64_t take_round(struct readings *readings, struct budget *budget) {
    const struct grid *grid = &readings->grid;
    double survey_ns = settle(budget), bytes = (double)readings->busy_bytes;
    uint64_t end = moment_before(grid, budget->at_unix_ns);
    bool is_in_time = budget->at_unix_ns - end <= MAX(grid->step_ns / 4, MS);
    if (is_in_time && budget->credit_ns >= bytes * budget->ns_per_byte) {
        readings_take(readings, end);
        double used_ns = settle(budget);
        if (bytes > 0)
            budget->ns_per_byte = fmin(used_ns / bytes, 2 * budget->ns_per_byte);
        budget->credit_ns = fmin(budget->credit_ns, MOST_SAVED_NS);
    }
    double lacking_ns = survey_ns + bytes * budget->ns_per_byte - budget->credit_ns;
    uint64_t affordable = budget->at_unix_ns + whole_ns(lacking_ns / budget->share);
    return moment_before(grid, MAX(affordable, end)) + grid->step_ns;
}

/* Returns false if the command says to end. Sets `*socket` to -1 once that is gone. */
static bool sleep_until(uint64_t unix_ns, int *socket) {
    uint64_t ns = ticks_between(system_ns(CLOCK_REALTIME), unix_ns);
    ns = *socket < 0 ? MIN(ns, LONGEST_LINGERING_NS) : ns;
    char order;
    if (ppoll(&(struct pollfd){*socket, POLLIN, 0}, 1,
              &(struct timespec){(time_t)(ns / SECOND), (long)(ns % SECOND)}, NULL) <= 0)
        return true;
    if (recv(*socket, &order, sizeof order, 0) > 0)
        return false;
    *socket = -1;
    return true;
}

static struct readings readings_for(const struct timekeeper *keeper) {
    return (struct readings){.run = keeper->run, .grid = keeper->grid, .is_rank = keeper->is_rank};
}

static _Noreturn void keep_time(const struct timekeeper *keeper, int socket) {
    const struct grid *grid = &keeper->grid;
    struct readings readings = readings_for(keeper);
    double share = USUAL_SHARE * fmax(SECOND / (double)grid->step_ns, 1);
    struct budget budget = {fmin(share, LARGEST_SHARE), .ns_per_byte = FIRST_NS_PER_BYTE,
                            .at_unix_ns = grid->start_unix_ns};
    step_aside("phprof-interval", socket);
    uint64_t due = grid->start_unix_ns + grid->step_ns, needed_at = 0;
    for (bool had_command = true; sleep_until(due, &socket); had_command = socket >= 0) {
        uint64_t now = system_ns(CLOCK_REALTIME);
        readings_survey(&readings);
        if (had_command || readings.running)
            needed_at = now;
        else if (now - needed_at > LONGEST_START_NS)
            break;
        if (now >= due)
            due = take_round(&readings, &budget);
    }
    _exit(0);
}

struct timekeeper timekeeper_prepare(const struct settings *settings,
                                     struct membership *membership) {
    if (settings->interval_ns && !membership->grid.start_unix_ns)
        membership->grid = (struct grid){system_ns(CLOCK_REALTIME), settings->interval_ns};
    return (struct timekeeper){membership->run,
                               membership->run.identity ? membership->grid : (struct grid){0},
                               .is_rank = membership->rank >= 0, .socket = -1};
}

void timekeeper_start(struct timekeeper *keeper) {
    int ends[2];
    if (keeper->pid || !keeper->grid.step_ns)
        return;
    long pid = -1;
    if (socket_pair_open(ends)) {
        if (!(pid = syscall(SYS_clone, 0, 0, 0, 0, 0)))
            keep_time(keeper, ends[1]);
        close(ends[1]);
        keeper->socket = ends[0];
    }
    keeper->pid = (pid_t)pid;
}

int timekeeper_start_in_time(struct timekeeper *keeper) {
    uint64_t due = keeper->grid.start_unix_ns + MIN(keeper->grid.step_ns, SECOND) / 2;
    uint64_t ms = ticks_between(system_ns(CLOCK_REALTIME), due) / MS;
    if (!ms)
        timekeeper_start(keeper);
    return ms ? (int)MIN(ms, SECOND / MS) : -1;
}

/* The program may have ended just after it started a daemon, which has no tables yet. */
static bool is_member_starting(void) {
    enum { LATEST_PIDS = 32 };
    const char *run = getenv(MEMBERSHIP_VARIABLE);
    struct buffer mark = {0};
    buffer_printf(&mark, MEMBERSHIP_VARIABLE "=%s", run ? run : "");
    pid_t latest = run ? proc_latest_pid(0) : 0, pid = MAX(getpid(), latest - LATEST_PIDS) + 1;
    while (pid <= latest && !proc_has_variable(pid, mark.bytes))
        pid++;
    buffer_free(&mark);
    return pid <= latest;
}

static bool run_goes_on(const struct timekeeper *keeper) {
    struct readings readings = readings_for(keeper);
    bool goes_on = is_member_starting();
    if (!goes_on)
        readings_survey(&readings);
    readings_free(&readings);
    return goes_on || readings.running;
}

void timekeeper_stop(struct timekeeper *keeper) {
    if (keeper->grid.step_ns && run_goes_on(keeper)) {
        timekeeper_start(keeper);
    } else if (keeper->pid > 0) {
        send(keeper->socket, "", 1, MSG_NOSIGNAL);
        kill(keeper->pid, SIGCONT);
        waitpid(keeper->pid, NULL, __WALL);
    }
    close(keeper->socket);
}
