#include "tools/phprof/attach/target.h"

#include "collector/tables/clock.h"
#include "tools/phprof/attach/loading.h"
#include "tools/phprof/attach/rewriting.h"
#include "tools/phprof/record/library.h"
#include "tools/phprof/sampler/proc.h"
#include "tools/phprof/tracer/tasks.h"

#include <unistd.h>

/* With the keeper of a killed command, and with a busy library. */
#define PATIENCE_NS 15000000000ULL

static uint64_t state_address(struct tracer *tracer) {
    return tracer_symbol(tracer, LIBRARY_NAME, ATTACH_STATE);
}

/* Without the library, a process is as good as idle. */
static struct attachment state_of(struct tracer *tracer) {
    struct attachment state = {.stage = STAGE_IDLE};
    uint64_t address = state_address(tracer);
    if (address)
        tracer_read(tracer, address, &state, sizeof state);
    else if (tracer_library(tracer, LIBRARY_NAME))
        state.stage = STAGE_PRELOADED;
    tracer_mind(tracer, state.turn_offset, state.suspension_offset);
    return state;
}

static bool is_command(pid_t pid) {
    return !task_has_ended(task_status(pid)) && !strcmp(proc_status(pid).name, "phprof");
}

enum occupant target_occupant(struct tracer *tracer, const struct order *order) {
    struct attachment state = state_of(tracer);
    if (state.stage >= STAGE_RECORDING && state.command == order->membership->first_pid)
        return OCCUPANT_OURS;
    if (state.stage == STAGE_PRELOADED)
        tracer_fail(tracer, TROUBLE_REFUSED,
                    "is being profiled already; `phprof report PID` shows its figures");
    else if (state.stage >= STAGE_RECORDING && is_command(state.command))
        tracer_fail(tracer, TROUBLE_BUSY, "is attached to already, by process %d", state.command);
    else
        return OCCUPANT_NONE;
    return OCCUPANT_OTHER;
}

static bool ask(struct tracer *tracer, const struct attach_request *request, size_t size) {
    enum { PAUSE_US = 200 };
    uint64_t function = tracer_symbol(tracer, LIBRARY_NAME, ATTACH_FUNCTION);
    uint64_t deadline = system_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
    uint32_t stage = state_of(tracer).stage;
    enum demand demand = stage >= STAGE_RECORDING ? AS_FOR_A_SIGNAL : AS_FOR_MALLOC;
    long answer = ATTACH_FAILED;
    while (function && tracer_call(tracer, demand, function, request, size, &answer) &&
           answer == ATTACH_BUSY && system_ns(CLOCK_MONOTONIC) < deadline)
        usleep(PAUSE_US);
    if (answer == ATTACH_DONE || tracer_trouble(tracer))
        return !tracer_trouble(tracer);
    return answer == ATTACH_BUSY
               ? tracer_fail(tracer, TROUBLE_BUSY, "is always in the middle of a fork")
               : tracer_fail(tracer, TROUBLE_REFUSED, "has no room to record, or is sandboxed");
}

static bool advance(struct tracer *tracer, enum attach_stage from, enum attach_stage to) {
    struct attachment state = state_of(tracer);
    struct attach_request request = {.wanted = to, .command = state.command};
    return state.stage != from || ask(tracer, &request, sizeof request);
}

static bool bring_to_idle(struct tracer *tracer) {
    if (!advance(tracer, STAGE_LOADED, STAGE_IDLE) ||
        !advance(tracer, STAGE_RECORDING, STAGE_STOPPED))
        return false;
    struct attachment state = state_of(tracer);
    return (state.stage != STAGE_STOPPED || rewrites_undo(tracer, &state)) &&
           advance(tracer, STAGE_STOPPED, STAGE_IDLE);
}

static void add_entry(struct buffer *request, const char *variable, const char *value) {
    buffer_printf(request, "%s=%s%c", variable, value, 0);
}

/* The process may be unable to read a file of patterns. */
static void add_settings(struct buffer *request, struct settings settings) {
    for (const struct setting *one = setting_table; one < setting_table + SETTING_COUNT; one++) {
        const struct patterns *patterns = settings_patterns(&settings, one);
        const char *value = environment_value(environ, one->variable);
        if (patterns) {
            ARRAY_EACH (pattern, patterns->list)
                add_entry(request, one->variable, pattern->text);
        } else if (value) {
            add_entry(request, one->variable, value);
        }
    }
}

static bool start_recording(struct tracer *tracer, pid_t pid, const struct order *order) {
    struct membership *membership = order->membership;
    struct attach_request head = {.wanted = STAGE_RECORDING,
                                  .command = membership->first_pid,
                                  .keeper = getpid(),
                                  .board = membership->board,
                                  .is_first = pid == order->first,
                                  .is_alone = membership->is_alone,
                                  .run_identity = membership->run.identity,
                                  .grid = membership->grid};
    struct buffer request = {0};
    buffer_add(&request, &head, offsetof(struct attach_request, text));
    buffer_add(&request, membership->run.folder, strlen(membership->run.folder) + 1);
    add_settings(&request, *order->settings);
    bool has_started = ask(tracer, (struct attach_request *)request.bytes, request.size + 1);
    if (has_started && !membership->grid.start_unix_ns)
        membership->grid.start_unix_ns = state_of(tracer).started_unix_ns;
    buffer_free(&request);
    return has_started;
}

/* A child may have been forked just before its parent's were written. */
static bool write_if_awaited(struct tracer *tracer) {
    struct attachment state = state_of(tracer);
    return state.stage != STAGE_RECORDING || !state.awaits_rewrites ||
           (rewrites_write(tracer, &state) &&
            tracer_write(tracer,
                         state_address(tracer) + offsetof(struct attachment, awaits_rewrites),
                         &(bool){false}, sizeof(bool)));
}

bool target_attach(struct tracer *tracer, pid_t pid, const struct order *order) {
    if (!tracer_take(tracer, PATIENCE_NS))
        return false;
    enum occupant occupant = target_occupant(tracer, order);
    if (occupant == OCCUPANT_OURS)
        return write_if_awaited(tracer);
    if (occupant == OCCUPANT_OTHER || !loading_check(tracer, order->library) ||
        !loading_bring_library(tracer, pid, order->library) || !bring_to_idle(tracer))
        return false;
    loading_bring_helpers(tracer, pid, order->settings);
    /* A killed keeper's request may have come just before. */
    return (start_recording(tracer, pid, order) ||
            (target_occupant(tracer, order) == OCCUPANT_NONE &&
             state_of(tracer).stage == STAGE_RECORDING && bring_to_idle(tracer) &&
             start_recording(tracer, pid, order))) &&
           write_if_awaited(tracer);
}

bool target_detach(struct tracer *tracer, const struct order *order) {
    if (target_occupant(tracer, order) != OCCUPANT_OURS)
        return true;
    return tracer_take(tracer, PATIENCE_NS) &&
           (loading_check(tracer, order->library) || tracer_trouble(tracer) == TROUBLE_STOPPED) &&
           bring_to_idle(tracer);
}
