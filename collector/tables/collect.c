#include "collector/tables/collect.h"

#include "collector/tables/clock.h"
#include "collector/tables/control.h"
#include "collector/tables/cpu_usage.h"
#include "collector/tables/tables_view.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* Collecting reads each byte a few times at most. More than this means that the tables loop. */
enum { MOST_READINGS = 16 };

static const char *copy_text(struct profile *profile, const char *field, size_t size) {
    struct buffer text = {0};
    buffer_add(&text, field, size);
    const char *copy = profile_string(profile, buffer_text(&text));
    buffer_free(&text);
    return copy;
}

static bool within(double value, double low, double high) {
    return value >= low && value <= high;
}

static const char *header_fault(const struct tables_header *tables, size_t size) {
    if (size < sizeof tables->magic ||
        memcmp(tables->magic, TABLES_MAGIC, sizeof tables->magic) != 0)
        return "not the tables of a phprof process";
    if (size < sizeof *tables)
        return "the tables are cut short";
    if (tables->version != TABLES_VERSION)
        return "the tables are from another version of phprof, which must read them";
    if (tables->clock >= CLOCK_COUNT || tables->ending > ENDING_DETACHED ||
        !within(tables->ticks_per_ns, 1e-6, 1e3) || !within(tables->cycles_per_ns, 0, 1e3) ||
        !within(tables->probe_ticks, 0, 1e12) || tables->used < sizeof *tables)
        return "the tables are damaged";
    return NULL;
}

static uint64_t end_of_recording(struct tables_view *view, enum ending ending) {
    const struct tables_header *tables = view->header;
    if (ending == ENDING_RUNNING)
        return wall_ticks(tables->clock);
    uint64_t end = tables->ended_at;
    if (ending == ENDING_KILLED && tables->clock != CLOCK_CPU) {
        EACH_LISTED (view, struct lane, lane, tables->lanes) {
            uint64_t last = lane_last_event(view, lane);
            end = MAX(last, end);
        }
    }
    return end;
}

/* A killed process used at least what its threads last knew of. One that ended in a sandbox could
 * not ask. */
static uint64_t cpu_at_end(struct tables_view *view, enum ending ending) {
    if (ending >= ENDING_EXITED)
        return view->header->cpu_ended_at;
    uint64_t cpu_ns = ending == ENDING_RUNNING ? usage_process_cpu_ns(view->header) : 0;
    if (!cpu_ns) {
        EACH_LISTED (view, struct lane, lane, view->header->lanes)
            cpu_ns += lane->owner ? 0 : lane->schedule.cpu_ns;
    }
    return cpu_ns;
}

/* Until a process ends, its counter's rate is known only from its first moments, and can be off by
 * seconds a day. A larger difference means that the time of day was set. */
static double rate_by_time_of_day(const struct tables_view *view) {
    const double least_drift_ns = 5e6, most_drift = 2e-4;
    double ticks = (double)ticks_between(view->started_at, view->ended_at);
    double passed_ns =
        (double)ticks_between((uint64_t)view->header->started_unix_ns, system_ns(CLOCK_REALTIME));
    double drift_ns = __builtin_fabs(passed_ns - ticks * view->ns_per_tick);
    return within(drift_ns, least_drift_ns, most_drift * passed_ns) ? passed_ns / ticks
                                                                    : view->ns_per_tick;
}

static void add_process(struct tables_view *view) {
    const struct tables_header *tables = view->header;
    struct profile *profile = view->profile;
    enum ending ending = tables->ending;
    if (ending == ENDING_RUNNING && !view->alive)
        ending = ENDING_KILLED;
    view->started_at = tables->started_at;
    view->ended_at = end_of_recording(view, ending);
    view->ns_per_tick_of_day =
        ending == ENDING_RUNNING ? rate_by_time_of_day(view) : view->ns_per_tick;
    view->cpu_ended_at = cpu_at_end(view, ending);
    profile->clock = tables->clock;
    profile->grid = grid_is_sound(tables->grid) ? tables->grid : (struct grid){0};
    profile->probe_ns = tables->probe_ticks * view->ns_per_tick;
    double wall_ns = view_since_start_ns(view, view->ended_at);
    uint64_t recorded = control_ticks_since(&view->control, view->started_at, view->ended_at);
    ARRAY_PUSH(profile->processes,
               (struct process){
                   .program = copy_text(profile, tables->program, sizeof tables->program),
                   .host = copy_text(profile, tables->host, sizeof tables->host),
                   .pid = tables->pid,
                   .parent_pid = tables->parent_pid,
                   .rank = tables->rank < 0 ? -1 : tables->rank,
                   .ending = ending,
                   .default_source = tables->default_source,
                   .started_unix_ns = tables->started_unix_ns,
                   .wall_ns = wall_ns,
                   .ticks_per_ns = tables->cycles_per_ns,
                   .table_bytes = tables->used,
                   .is_first = tables->is_first,
                   .exit_status = ending == ENDING_EXITED ? (uint8_t)tables->exit_status : -1,
                   .signal = tables->signal & INT8_MAX,
                   .lost_detail = tables->shortages,
                   .lost_calls = tables->lost_events,
                   .resets = view->control.resets,
                   .unrecorded_ns = MAX(wall_ns - (double)recorded * view->ns_per_tick_of_day, 0),
                   .is_overview = tables->is_overview,
                   .cpu_ns = (double)control_cpu_since(&view->control, 0, view->cpu_ended_at),
                   .upkeep_ns = (double)tables->start_up_ns,
               });
}

/* Calls that were only counted become roots of the tree, and belong to no thread. */
static void add_counts(struct tables_view *view) {
    struct profile *profile = view->profile;
    EACH_LISTED (view, struct count_entry, count, view->header->counts) {
        uint64_t calls = count->resets == view->control.resets ? count->calls : 0;
        uint32_t function = calls ? view_function(view, count->function, count->phase) : NONE;
        if (function == NONE)
            continue;
        uint32_t node = profile_node(profile, NONE, function);
        uint32_t call = profile_call(profile, NONE, function, NONE);
        profile->functions.items[function].calls += calls;
        profile->functions.items[function].untimed_calls += calls;
        profile->nodes.items[node].calls += calls;
        profile->calls.items[call].calls += calls;
    }
}

static void add_notes(struct tables_view *view) {
    const struct tables_header *tables = view->header;
    struct profile *profile = view->profile;
    if (tables->shortages & SHORTAGE_CAP)
        profile_note(profile,
                     "the tables reached PHPROF_MAX_MEMORY: some call paths are cut short, "
                     "and some calls may be counted without a time",
                     1);
    if (tables->shortages & SHORTAGE_STORAGE)
        profile_note(profile,
                     "the tables could not grow, on a full file system or under a resource "
                     "limit: some call paths are cut short, and some calls may be "
                     "counted without a time",
                     1);
    if (tables->lost_events)
        profile_note(profile,
                     "some calls are missing from the counts, for lack of room; events lost",
                     tables->lost_events);
    if (tables->sharing_children)
        profile_note(profile,
                     "a child forked in a chroot or seccomp sandbox is shown as threads of its "
                     "parent",
                     tables->sharing_children);
    EACH_LISTED (view, struct note_entry, note, tables->notes)
        profile_note(profile, view_string(view, note->text), note->count);
    EACH_LISTED (view, struct pattern_entry, use, tables->patterns)
        profile_pattern(profile, view_string(view, use->setting), view_string(view, use->pattern),
                        use->matched);
}

static bool collect(const struct tables_header *tables, size_t size, bool alive, bool with_pieces,
                    struct profile *profile, struct buffer *error) {
    const char *fault = header_fault(tables, size);
    uint64_t used = fault ? 0 : tables->used;
    if (!fault && !alive && used > size)
        fault = "the tables are cut short";
    if (!fault) {
        struct tables_view view = {
            .header = tables,
            .size = alive ? size : used,
            .control = tables->control,
            .alive = alive,
            .is_in_kernel = alive || tables->pid == (uint32_t)getpid(),
            .ns_per_tick = 1 / tables->ticks_per_ns,
            .profile = profile,
        };
        view.bytes_left = MOST_READINGS * MIN(used, size);
        add_process(&view);
        collect_threads(&view);
        collect_fibers(&view);
        add_counts(&view);
        collect_phases(&view);
        add_notes(&view);
        if (with_pieces)
            collect_thread_pieces(&view);
        map_free(&view.modules);
        if (!view.damaged)
            return true;
        fault = "the tables are damaged";
        profile_free(profile);
    }
    buffer_add_text(error, fault);
    return false;
}

bool collect_tables(const struct tables_header *tables, size_t size, bool alive,
                    struct profile *profile, struct buffer *error) {
    return collect(tables, size, alive, !alive, profile, error);
}

bool collect_tables_with_pieces(const struct tables_header *tables, size_t size, bool alive,
                                struct profile *profile, struct buffer *error) {
    return collect(tables, size, alive, true, profile, error);
}
