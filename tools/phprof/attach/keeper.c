#include "tools/phprof/attach/keeper.h"

#include "collector/tables/clock.h"
#include "tools/phprof/attach/family.h"
#include "tools/phprof/common/command.h"
#include "tools/phprof/record/aside.h"
#include "tools/phprof/record/sampling.h"
#include "tools/phprof/record/timekeeper.h"
#include "tools/phprof/sampler/proc.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { LOOK_EVERY_MS = 50, FOLLOW_EVERY_MS = 200, SAMPLER_VERDICT_MS = 100 };

struct keeper {
    struct assignment *assignment;
    struct family family;
    struct sampling sampling;
    struct pollfd enders[2];
};

/* nohup keeps its meaning. */
int end_signals_open(void) {
    sigset_t set;
    struct sigaction hangup;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN)
        sigaddset(&set, SIGHUP);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_CLOEXEC);
}

static void prepare_sampling(struct keeper *keeper) {
    struct assignment *assignment = keeper->assignment;
    keeper->sampling = sampling_prepare(&assignment->settings, &assignment->membership);
    keeper->sampling.setup.is_attached = true;
    keeper->sampling.setup.is_alone = assignment->membership.is_alone;
}

static void start_sampling(struct keeper *keeper) {
    sampling_start(&keeper->sampling);
    sampling_follow(&keeper->sampling, keeper->assignment->first);
}

static void sample_instead(struct keeper *keeper) {
    struct settings *settings = &keeper->assignment->settings;
    settings->sample = settings->sample_chosen = true;
    settings->paused = false;
    prepare_sampling(keeper);
    start_sampling(keeper);
}

static bool sampler_ends_within(const struct keeper *keeper, int patience_ms) {
    int socket = keeper->sampling.socket;
    return socket < 0 || poll(&(struct pollfd){.fd = socket}, 1, patience_ms) > 0;
}

static void announce(const struct keeper *keeper) {
    const struct assignment *assignment = keeper->assignment;
    const struct family *family = &keeper->family;
    if (family->first_cause.size)
        warn_user("process %d %s; %s", assignment->first, family->first_cause.bytes,
                  family->attached ? "its calls are not counted" : "it is only sampled");
    if (!assignment->settings.quiet)
        warn_user("attached to %zu process%s%s", MAX(family->attached, 1),
                  family->attached > 1 ? "es" : "",
                  assignment->length_ns ? "" : "; Ctrl-C detaches");
}

static void follow(struct keeper *keeper) {
    uint64_t now = system_ns(CLOCK_MONOTONIC), length = keeper->assignment->length_ns;
    uint64_t end = length ? now + length : UINT64_MAX, follow_at = now + FOLLOW_EVERY_MS * MS;
    while (now < end && family_has_first(&keeper->family) &&
           poll(keeper->enders, COUNT_OF(keeper->enders),
                (int)MIN((end - now - 1) / MS + 1, LOOK_EVERY_MS)) <= 0) {
        if (system_ns(CLOCK_MONOTONIC) >= follow_at) {
            family_follow(&keeper->family);
            follow_at = system_ns(CLOCK_MONOTONIC) + FOLLOW_EVERY_MS * MS;
        }
        now = system_ns(CLOCK_MONOTONIC);
    }
}

/* The sampler's stretch holds that of each descendant, so no CPU time goes unexplained. */
static void record(struct keeper *keeper) {
    struct family *family = &keeper->family;
    start_sampling(keeper);
    family_add_descendants(family);
    containers_enter_first(&family->containers);
    struct timekeeper timekeeper =
        timekeeper_prepare(&keeper->assignment->settings, &keeper->assignment->membership);
    if (family->attached)
        timekeeper_start(&timekeeper);
    else if (keeper->sampling.socket < 0)
        sample_instead(keeper);
    if (family->attached || !sampler_ends_within(keeper, SAMPLER_VERDICT_MS)) {
        announce(keeper);
        follow(keeper);
    }
    family_end(family);
    sampling_finish(&keeper->sampling, &(struct program_end){0});
    timekeeper_stop(&timekeeper);
}

static _Noreturn void give_up(const struct keeper *keeper, const char *of_sampler) {
    warn_user("process %d %s%s%s", keeper->assignment->first,
              buffer_text(&keeper->family.first_cause), *of_sampler ? ", and " : "", of_sampler);
    _exit(EXIT_BAD_INPUT);
}

_Noreturn void keeper_work(struct assignment *assignment, int socket) {
    struct membership *membership = &assignment->membership;
    const struct order order = {membership, &assignment->settings, assignment->library,
                                assignment->first};
    step_aside_speaking("phprof-attach", socket);
    signal(SIGPIPE, SIG_IGN);
    proc_allow_all_descriptors();
    struct keeper keeper = {assignment,
                            .enders = {{socket, POLLIN, 0}, {end_signals_open(), POLLIN, 0}}};
    membership->grid.step_ns = assignment->settings.interval_ns;
    prepare_sampling(&keeper);
    enum trouble trouble = family_begin(&keeper.family, &order);
    if (trouble == TROUBLE_GONE || trouble == TROUBLE_STOPPED)
        give_up(&keeper, "");
    record(&keeper);
    if (!keeper.family.attached && !run_has_files(&membership->run))
        give_up(&keeper, keeper.sampling.trouble.size ? keeper.sampling.trouble.bytes
                                                      : "it ran too little to be sampled");
    sampling_conclude(&keeper.sampling, NULL);
    _exit(0);
}
