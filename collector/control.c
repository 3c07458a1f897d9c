#include "collector/control.h"

#include "collector/clock.h"

void control_alert(struct tables_header *tables) {
    __atomic_add_fetch(&tables->control.ticket, TICKET_STEP, __ATOMIC_SEQ_CST);
}

void control_pause(struct tables_header *tables) {
    struct control *control = &tables->control;
    if (control->paused)
        return;
    control->paused_at = wall_ticks(tables->clock);
    __atomic_store_n(&control->paused, 1, __ATOMIC_RELEASE);
    control_alert(tables);
}

void control_resume(struct tables_header *tables) {
    struct control *control = &tables->control;
    if (!control->paused)
        return;
    control->paused_ticks += ticks_between(control->paused_at, wall_ticks(tables->clock));
    __atomic_store_n(&control->paused, 0, __ATOMIC_RELEASE);
    control_alert(tables);
}

static void mark_change(struct tables_header *tables) {
    struct control *control = &tables->control;
    uint64_t now = control->paused ? control->paused_at : wall_ticks(tables->clock);
    control->changed_at = now - control->paused_ticks;
}

void control_reset(struct tables_header *tables) {
    mark_change(tables);
    tables->control.reset_at = tables->control.changed_at;
    tables->lost_events = 0;
    __atomic_add_fetch(&tables->control.resets, 1, __ATOMIC_RELEASE);
    control_alert(tables);
}

void control_set_phase(struct tables_header *tables, table_ref phase) {
    mark_change(tables);
    __atomic_store_n(&tables->control.phase, phase, __ATOMIC_RELEASE);
    control_alert(tables);
}
