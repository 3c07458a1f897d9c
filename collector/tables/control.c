#include "collector/tables/control.h"

#include "collector/tables/clock.h"
#include "collector/tables/cpu_usage.h"

#include <sys/param.h>

void control_alert(struct tables_header *tables) {
    __atomic_add_fetch(&tables->control.ticket, TICKET_STEP, __ATOMIC_SEQ_CST);
}

void control_pause(struct tables_header *tables) {
    struct control *control = &tables->control;
    if (control->paused)
        return;
    control->paused_at = wall_ticks(tables->clock);
    control->cpu_paused_at = usage_process_cpu_ns(tables);
    __atomic_store_n(&control->paused, 1, __ATOMIC_RELEASE);
    control_alert(tables);
}

void control_resume(struct tables_header *tables) {
    struct control *control = &tables->control;
    if (!control->paused)
        return;
    control->paused_ticks += ticks_between(control->paused_at, wall_ticks(tables->clock));
    if (control->cpu_paused_at)
        control->cpu_paused_ns +=
            ticks_between(control->cpu_paused_at, usage_process_cpu_ns(tables));
    __atomic_store_n(&control->paused, 0, __ATOMIC_RELEASE);
    control_alert(tables);
}

uint64_t control_clock(const struct control *control, uint64_t wall) {
    return (control->paused ? control->paused_at : wall) - control->paused_ticks;
}

uint64_t control_ticks_since(const struct control *control, uint64_t start, uint64_t wall) {
    return ticks_between(MAX(start, control->reset_at), control_clock(control, wall));
}

uint64_t control_cpu_clock(const struct control *control, uint64_t cpu_ns) {
    return ticks_between(control->cpu_paused_ns, control->paused ? control->cpu_paused_at : cpu_ns);
}

uint64_t control_cpu_since(const struct control *control, uint64_t start, uint64_t cpu_ns) {
    return ticks_between(MAX(start, control->cpu_reset_at), control_cpu_clock(control, cpu_ns));
}

static uint64_t control_now(const struct tables_header *tables) {
    return control_clock(&tables->control, wall_ticks(tables->clock));
}

void control_reset(struct tables_header *tables) {
    tables->control.reset_at = control_now(tables);
    tables->control.cpu_reset_at =
        control_cpu_clock(&tables->control, usage_process_cpu_ns(tables));
    tables->lost_events = tables->start_up_ns = 0;
    __atomic_add_fetch(&tables->control.resets, 1, __ATOMIC_RELEASE);
    control_alert(tables);
}

void control_set_phase(struct tables_header *tables, table_ref phase) {
    uint32_t count = tables->control.phase_changes;
    tables->phase_changes[count % PHASE_CHANGES_KEPT] =
        (struct phase_change){control_now(tables), phase};
    __atomic_store_n(&tables->control.phase, phase, __ATOMIC_RELEASE);
    __atomic_store_n(&tables->control.phase_changes, count + 1, __ATOMIC_RELEASE);
    control_alert(tables);
}

/* The ring's oldest entry may be being replaced. */
bool control_next_phase(const struct tables_header *tables, uint32_t *followed,
                        struct phase_change *change) {
    uint32_t count = __atomic_load_n(&tables->control.phase_changes, __ATOMIC_ACQUIRE);
    if (count == *followed)
        return false;
    bool is_kept = count - *followed < PHASE_CHANGES_KEPT;
    *change =
        is_kept ? tables->phase_changes[*followed % PHASE_CHANGES_KEPT] : (struct phase_change){0};
    change->at = MAX(change->at, tables->control.reset_at);
    *followed = is_kept ? *followed + 1 : count - (PHASE_CHANGES_KEPT - 1);
    return true;
}
