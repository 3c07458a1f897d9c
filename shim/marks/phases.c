/* Phases belong to the process, so they are kept apart from all lanes, and on the wall clock. */
#include "collector/tables/clock.h"
#include "collector/tables/control.h"
#include "collector/tables/mark_tables.h"
#include "shim/marks/footprint.h"
#include "shim/marks/names.h"
#include "shim/marks/tallies.h"
#include "shim/modules/entries.h"
#include "shim/modules/registry.h"
#include "shim/storage/storage.h"

static struct {
    struct function_record *function; /* NULL between phases */
    struct phase_entry *entry;        /* NULL also if it has no room */
    struct phase_entry *inherited;    /* in its place, if it began in another process */
    uint64_t peak_before_kb;
} current;

static struct map entries; /* by function */

static void obey_reset(struct lane *lane, struct phase_entry *entry) {
    uint32_t resets = lane->tables->control.resets;
    if (entry->resets == resets)
        return;
    tally_clear(lane, &entry->tally);
    entry->memory = (struct memory_use){0};
    __atomic_store_n(&entry->resets, resets, __ATOMIC_RELEASE);
}

static struct phase_entry *entry_for(struct lane *lane, table_ref function) {
    struct tables_header *tables = lane->tables;
    struct phase_entry *entry = map_get_pointer(&entries, function);
    if (entry || !(entry = lane_take(lane, sizeof *entry, FOR_LANES)))
        return entry;
    entry->tally.function = function;
    tally_clear(lane, &entry->tally);
    entry->resets = tables->control.resets;
    list_prepend(&tables->phases, ref_of(tables, entry), &entry->next);
    map_put(&entries, function, (uintptr_t)entry);
    return entry;
}

static void set_latest(struct memory_use memory) {
    memory.peak_growth_kb = ticks_between(current.peak_before_kb, memory.peak_rss_kb);
    current.entry->latest = memory;
}

void phase_measure(void *unused) {
    (void)unused;
    if (current.entry)
        set_latest(footprint_read());
}

static void end_current(struct lane *lane, struct moment end, struct memory_use memory) {
    struct phase_entry *entry = current.entry;
    struct control control = lane->tables->control;
    set_latest(memory);
    obey_reset(lane, entry);
    uint64_t ticks = control_ticks_since(&control, entry->tally.started, end.ticks);
    entry->tally.started = 0;
    if (!ticks && control.paused)
        return;
    uint64_t drawn_until = timeline_wall_moment(lane, end.ticks);
    uint64_t drawn_from = phase_drawn_from(entry, &control);
    timeline_add_mark(lane, &entry->tally, drawn_from, ticks_between(drawn_from, drawn_until));
    entry->tally.starts++;
    entry->tally.ran += ticks;
    entry->tally.cpu_ns += control_cpu_since(&control, entry->cpu_started, end.cpu_ns);
    memory_use_merge(&entry->memory, &entry->latest);
    tally_add(lane, 0, &entry->tally, ticks, end.ticks - ticks);
}

static void end_inherited(const struct control *control, uint64_t cpu_ns) {
    current.inherited->resets = control->resets;
    current.inherited->tally.cpu_ns = control_cpu_since(control, 0, cpu_ns);
    current.inherited->tally.started = 0;
}

static void begin_current(struct tables_header *tables, struct memory_use memory) {
    current.peak_before_kb = memory.peak_rss_kb;
    set_latest(memory);
    current.entry->cpu_started = control_cpu_clock(&tables->control, process_cpu_clock_read());
    current.entry->tally.started = control_clock(&tables->control, wall_clock_read());
}

struct change {
    struct lane *lane;
    const char *name;
    uint64_t at;
};

/* Memory is read after one phase's end and before the next one's start. */
static void change_phase(void *argument) {
    const struct change *change = argument;
    struct tables_header *tables = wiped.tables;
    if (change->lane->tables != tables || (!change->name && !current.function))
        return;
    struct moment end = {.ticks = change->at, .cpu_ns = process_cpu_clock_read()};
    struct memory_use memory = footprint_read();
    if (current.entry)
        end_current(change->lane, end, memory);
    if (current.inherited)
        end_inherited(&tables->control, end.cpu_ns);
    current.entry = current.inherited = NULL;
    current.function = change->name ? name_record(change->name, KIND_PHASE) : NULL;
    if (current.function && current.function->excluded)
        current.function = NULL;
    table_ref phase = current.function ? function_ref(current.function) : 0;
    current.entry = phase ? entry_for(change->lane, phase) : NULL;
    control_set_phase(tables, phase);
    if (!current.entry)
        return;
    current.entry->drawn_from = timeline_wall_moment(change->lane, change->at);
    current.entry->drawn_resets = tables->control.resets;
    begin_current(tables, memory);
}

void phase_change(const char *name) {
    struct turn *turn = mark_take_turn(MARK_STACK_POINTER());
    if (!turn)
        return;
    lane_upkeep(turn->lane, change_phase, &(struct change){turn->lane, name, wall_clock_read()});
    lane_obey(turn->lane);
    turn->lane->last_event = lane_now(turn->lane);
    turn_release(turn);
}

void phase_inherit(void) {
    struct tables_header *tables = wiped.tables;
    current.entry = current.inherited = NULL;
    entries = (struct map){0};
    if (!current.function || !tables)
        return;
    struct phase_entry entry = {{.function = function_ref(current.function), .started = 1},
                                .is_inherited = true};
    control_set_phase(tables, entry.tally.function);
    table_ref ref = entry.tally.function && storage_is_own() ? record_ref(&entry, sizeof entry) : 0;
    if (!ref)
        return;
    current.inherited = table_at(tables, ref);
    list_prepend(&tables->phases, ref, &current.inherited->next);
}
