#include "tools/phprof/sampler/sampler.h"

#include "collector/tables/clock.h"
#include "tools/phprof/sampler/proc.h"
#include "tools/phprof/sampler/refusal.h"
#include "tools/phprof/sampler/samples_file.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { FIRST_LOOKS_EVERY_MS = 3, LOOK_EVERY_MS = 20, IDLE_LOOK_EVERY_MS = 200 };
enum { CENSUSES_TO_BE_SURE = 2, FIRST_LOOKS = 8 };
enum { SAVE_EVERY_MS = 500, SAVING_SHARE = 200, CALM_MS = 250 };
enum { FEWEST_SAMPLES = 8 }; /* that are worth a file */
#define CROWDED 0.75

static struct process model_record(struct sampler *sampler) {
    const struct sampler_setup *setup = &sampler->setup;
    struct utsname system;
    uname(&system);
    return (struct process){.host = profile_string(&sampler->profile, system.nodename),
                            .rank = setup->rank,
                            .default_source = !setup->is_chosen,
                            .exit_status = -1,
                            .samples_kernel = sampler->events.samples_kernel};
}

int sampler_begin(struct sampler *sampler, const struct sampler_setup *setup) {
    *sampler = (struct sampler){.setup = *setup,
                                .census.finds_descendants = setup->is_attached && !setup->is_alone,
                                .profile.clock = setup->clock,
                                .censuses_left = setup->is_attached,
                                .needs_few = setup->is_steady,
                                .saves_at = system_ns(CLOCK_MONOTONIC) + SAVE_EVERY_MS * MS};
    proc_allow_all_descriptors();
    if (!events_begin(&sampler->events))
        return errno;
    sampler->tasks = (struct tasks){.events = &sampler->events,
                                    .files.profile = &sampler->profile,
                                    .board = setup->board,
                                    .is_attached = setup->is_attached,
                                    .model = model_record(sampler),
                                    .tally.profile = &sampler->profile};
    samples_stem_add(&sampler->stem);
    return proc_is_ours() ? 0 : REFUSAL_OTHER_PROC;
}

static void leave_first_rate(struct sampler *sampler) {
    if (sampler->events.rate == RATE_FIRST)
        events_grow(&sampler->events, sampler->needs_few ? RATE_SLOW : RATE_FAST);
}

int sampler_follow(struct sampler *sampler, pid_t first) {
    sampler->tasks.model.pid = sampler->census.first = first;
    sampler->tasks.model.started_unix_ns = (int64_t)system_ns(CLOCK_REALTIME);
    if (sampler->setup.is_attached) {
        leave_first_rate(sampler);
        return 0;
    }
    uint32_t following = events_follow(&sampler->events, first);
    if (!following)
        return errno;
    tasks_expect(&sampler->tasks, first)->following = following;
    return 0;
}

/* Short runs need a high rate, and so do programs whose time is spread over many functions. With
 * 100 samples for each of those, chance misplaces about 4% of the time. */
static enum rate rate_needed(const struct tally *tally) {
    enum { FIRST_SAMPLES = 200, MEDIUM_SAMPLES = 8000, FAST_SAMPLES = 40000 };
    enum { FEW_FUNCTIONS = 30, SAMPLES_FOR_EACH = 100 };
    uint64_t samples = tally->samples - tally->probe_samples;
    if (samples >= FAST_SAMPLES)
        return RATE_SLOW;
    double spread = samples < FIRST_SAMPLES ? INFINITY : tally_spread(tally);
    if (spread > FEW_FUNCTIONS && (double)samples < SAMPLES_FOR_EACH * spread)
        return RATE_FAST;
    return samples < MEDIUM_SAMPLES ? RATE_MEDIUM : RATE_SLOW;
}

/* A ring that fills up lowers the rate for a while. The slowest rate is needed for good. */
static void choose_rate(struct sampler *sampler) {
    uint64_t now = system_ns(CLOCK_MONOTONIC);
    enum rate rate = sampler->events.rate;
    enum rate fastest = sampler->needs_few ? RATE_SLOW : rate_needed(&sampler->tasks.tally);
    sampler->needs_few = fastest == RATE_SLOW;
    if (events_backlog(&sampler->events) > CROWDED) {
        rate = MIN(rate + 1, RATE_SLOW);
        sampler->calm_since = now;
    } else if (rate > fastest && now > sampler->calm_since + CALM_MS * MS) {
        rate--;
        sampler->calm_since = now;
    }
    events_set_rate(&sampler->events, MAX(rate, fastest), sampler->needs_few);
}

static bool is_covered(const struct sampler *sampler, const struct record *record) {
    pid_t first = sampler->census.first;
    return !sampler->setup.is_alone || (record->pid == first && (record->type != PERF_RECORD_FORK ||
                                                                 record->child.pid == first));
}

static void take_records(struct sampler *sampler) {
    uint64_t until = system_ns(CLOCK_REALTIME), lost = sampler->lost;
    sampler->is_idle = true;
    for (struct record record; events_next(&sampler->events, until, &record);) {
        sampler->is_idle = false;
        if (record.type == PERF_RECORD_LOST)
            sampler->lost += record.lost;
        else if (is_covered(sampler, &record))
            tasks_take(&sampler->tasks, &record);
    }
    /* Some of what was lost may have been mappings. */
    for (struct live_process *one = sampler->tasks.processes; one && sampler->lost > lost;
         one = one->hh.next)
        space_read_maps(&one->space);
}

static void find_threads(struct sampler *sampler) {
    bool found = census_take(&sampler->census, &sampler->tasks);
    sampler->censuses_left =
        found && sampler->looks < FIRST_LOOKS ? CENSUSES_TO_BE_SURE : sampler->censuses_left - 1;
}

static bool gives_way(const struct sampler *sampler) {
    return sampler->tasks.met_hooks_or_marks && !sampler->setup.is_chosen &&
           !sampler->setup.is_attached;
}

bool sampler_look(struct sampler *sampler) {
    sampler->looks++;
    if (sampler->events.rate != RATE_FIRST)
        choose_rate(sampler);
    take_records(sampler);
    if (sampler->censuses_left)
        find_threads(sampler);
    tasks_read_clocks(&sampler->tasks);
    if (!sampler->tasks.processes) /* a setuid program loses its events, but lives on */
        census_take(&sampler->census, &sampler->tasks);
    if (system_ns(CLOCK_MONOTONIC) >= sampler->saves_at &&
        sampler->tasks.tally.samples > sampler->samples_saved)
        sampler_save(sampler, false);
    return sampler->tasks.processes && !gives_way(sampler);
}

/* The first looks find the threads of an attached process, or a reason to give way. */
bool sampler_wait(struct sampler *sampler, int fd) {
    struct pollfd sources[] = {{fd, POLLIN, 0}, {sampler->events.poller, POLLIN, 0}};
    poll(sources, COUNT_OF(sources),
         sampler->looks < FIRST_LOOKS ? FIRST_LOOKS_EVERY_MS
         : sampler->is_idle           ? IDLE_LOOK_EVERY_MS
                                      : LOOK_EVERY_MS);
    if (!sources[0].revents)
        leave_first_rate(sampler);
    return sources[0].revents;
}

static void add_notes(const struct sampler *sampler, struct profile *notes) {
    struct buffer text = {0};
    profile_note(notes, "the sampler fell behind, and lost a sample",
                 MAX(sampler->lost, sampler->events.was_full));
    if (!sampler->census.failure)
        return;
    buffer_add_text(&text, "a thread was not sampled: ");
    refusal_explain(&text, sampler->census.failure);
    profile_note(notes, text.bytes, 1);
    buffer_free(&text);
}

static void write_file(struct sampler *sampler, bool is_last) {
    const struct tally *tally = &sampler->tasks.tally;
    struct profile records = {0}, whole = sampler->profile;
    tasks_list(&sampler->tasks, &records);
    add_notes(sampler, &records);
    ARRAY_EACH (process, records.processes) {
        process->sample_ns = (double)tally->sampled_ns / (double)tally->samples;
        if (is_last && sampler->setup.is_attached && process->ending == ENDING_RUNNING)
            process->ending = ENDING_DETACHED;
    }
    whole.processes = records.processes;
    whole.threads = records.threads;
    whole.notes = records.notes;
    samples_save(&sampler->setup.run, sampler->stem.bytes, &whole, is_last);
    profile_free(&records);
}

void sampler_save(struct sampler *sampler, bool is_last) {
    uint64_t start = system_ns(CLOCK_THREAD_CPUTIME_ID);
    if (gives_way(sampler))
        unlink(profile_path(sampler->setup.run.folder, sampler->stem.bytes).text);
    else if (sampler->tasks.tally.samples >= FEWEST_SAMPLES)
        write_file(sampler, is_last);
    uint64_t pause = SAVING_SHARE * (system_ns(CLOCK_THREAD_CPUTIME_ID) - start);
    sampler->saves_at = system_ns(CLOCK_MONOTONIC) + MAX(pause, SAVE_EVERY_MS * MS);
    sampler->samples_saved = sampler->tasks.tally.samples;
}

int sampler_refusal(const struct sampler *sampler) {
    return sampler->tasks.tally.samples >= FEWEST_SAMPLES ? 0 : sampler->census.failure;
}
