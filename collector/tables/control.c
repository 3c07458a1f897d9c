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

static void mark_change(struct tables_header *tables) {
    tables->control.changed_at = control_clock(&tables->control, wall_ticks(tables->clock));
}

void control_reset(struct tables_header *tables) {
    mark_change(tables);
    tables->control.reset_at = tables->control.changed_at;
    tables->control.cpu_reset_at =
        control_cpu_clock(&tables->control, usage_process_cpu_ns(tables));
    tables->lost_events = tables->start_up_ns = 0;
    __atomic_add_fetch(&tables->control.resets, 1, __ATOMIC_RELEASE);
    control_alert(tables);
}

void control_set_phase(struct tables_header *tables, table_ref phase) {
    mark_change(tables);
    __atomic_store_n(&tables->control.phase, phase, __ATOMIC_RELEASE);
    control_alert(tables);
}
