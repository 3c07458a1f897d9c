/* Timers and phases, which have tallies but no edges. One that runs to the exit ends there. */
#include "collector/tables/clock.h"
#include "collector/tables/collect_slowest.h"
#include "collector/tables/control.h"
#include "collector/tables/mark_tables.h"
#include "collector/tables/tables_view.h"

enum { MOST_NAMED_NOTES = 20 };

static void add_slow_run(struct tables_view *view, uint32_t function, uint32_t thread,
                         const struct slow_entry *run) {
    function_add_slow_call(&view->profile->functions.items[function],
                           &(struct slow_call){
                               .duration_ns = (double)run->ticks * view->ns_per_tick,
                               .start_ns = view_since_start_ns(view, run->wall_start),
                               .thread = thread,
                               .tid = run->tid,
                               .node = NONE,
                               .site = NONE,
                               .origin_unix_ns = thread == NONE ? view->header->started_unix_ns : 0,
                           });
}

static void add_last_run(struct tables_view *view, uint32_t function, uint32_t thread, uint32_t tid,
                         uint64_t ticks) {
    collect_duration(view, ticks, &view->profile->functions.items[function]);
    add_slow_run(view, function, thread,
                 &(struct slow_entry){ticks, view->ended_at - ticks, .tid = tid & LARGEST_TID});
}

void note_on_mark(struct profile *profile, const char *what, uint32_t function) {
    struct buffer text = {0};
    buffer_add_text(&text, what);
    if (profile->notes.count < MOST_NAMED_NOTES)
        buffer_printf(&text, ": \"%.80s\"", profile->functions.items[function].symbol);
    profile_note(profile, buffer_text(&text), 1);
    buffer_free(&text);
}

uint64_t collect_running_timer(struct tables_view *view, const struct lane *lane,
                               const struct tally *tally, uint64_t end, uint32_t function,
                               uint32_t thread) {
    if (!tally->started)
        return 0;
    uint64_t began = tally->started + lane_skipped_ticks(lane), ticks = ticks_between(began, end);
    if (lane->timeline)
        view_add_event(view, function, thread,
                       (struct event_entry){began - lane->timeline_lag, ticks, .tid = lane->tid});
    if (view_has_exited(view) && tally->starts) {
        add_last_run(view, function, thread, view->profile->threads.items[thread].tid, ticks);
        note_on_mark(view->profile, "a timer was still running at exit, and ended there", function);
    }
    return ticks;
}

static void add_ended_runs(struct tables_view *view, const struct phase_entry *entry,
                           uint32_t function) {
    struct function *row = &view->profile->functions.items[function];
    row->calls += entry->tally.starts;
    row->total_ns += (double)entry->tally.ran * view->ns_per_tick;
    memory_use_merge(&row->memory, &entry->memory);
    collect_durations(view, &entry->tally, 0, &view->profile->functions.items[function]);
    const struct slow_entry *run;
    for (size_t i = 0; (run = slow_entry_at(view, &entry->tally, i)) && run->tid; i++)
        add_slow_run(view, function, NONE, run);
}

/* A timeline belongs to threads, so it goes to the first. */
static void draw_open_phase(struct tables_view *view, const struct phase_entry *entry,
                            uint32_t function) {
    const struct lane *lane = VIEW_AT(view, struct lane, view->header->lanes);
    uint64_t from = phase_drawn_from(entry, &view->control);
    if (!lane || !lane->timeline_size)
        return;
    if (!view->profile->threads.count)
        ARRAY_PUSH(view->profile->threads,
                   (struct thread){.tid = lane->tid, .name = "", .threads = 1});
    view_add_event(view, function, 0,
                   (struct event_entry){from, ticks_between(from, view->ended_at),
                                        .tid = view->profile->threads.items->tid});
}

static void add_inherited_phase(struct tables_view *view, const struct phase_entry *entry) {
    uint64_t cpu_ns = entry->tally.started
                          ? control_cpu_since(&view->control, 0, view->cpu_ended_at)
                      : entry->resets == view->control.resets ? entry->tally.cpu_ns
                                                              : 0;
    uint32_t function = cpu_ns ? view_function(view, entry->tally.function, 0) : NONE;
    if (function == NONE)
        return;
    view->profile->functions.items[function].cpu_ns += (double)cpu_ns;
    view->profile->functions.items[function].has_cpu_time = true;
}

static void add_phase(struct tables_view *view, const struct phase_entry *entry) {
    uint64_t ticks = control_ticks_since(&view->control, entry->tally.started, view->ended_at);
    bool is_open = entry->tally.started && (ticks || !view->control.paused);
    bool has_ended = entry->tally.starts && entry->resets == view->control.resets;
    uint32_t function = is_open || has_ended ? view_function(view, entry->tally.function, 0) : NONE;
    if (function == NONE)
        return;
    if (has_ended)
        add_ended_runs(view, entry, function);
    if (!is_open)
        return;
    struct function *row = &view->profile->functions.items[function];
    row->calls++;
    row->total_ns += (double)ticks * view->ns_per_tick;
    row->cpu_ns +=
        (double)control_cpu_since(&view->control, entry->cpu_started, view->cpu_ended_at);
    row->has_cpu_time = row->cpu_ns > 0;
    memory_use_merge(&row->memory, &entry->latest);
    draw_open_phase(view, entry, function);
    if (view_has_exited(view))
        add_last_run(view, function, NONE, view->header->pid, ticks);
}

/* Only a thread keeps a process's own figures through a merge, so the first gets its phases. */
static void add_phase_subtotals(struct profile *profile) {
    for (uint32_t i = 0; i < profile->functions.count && profile->threads.count; i++) {
        const struct function *row = &profile->functions.items[i];
        if (row->kind == KIND_PHASE)
            thread_add_subtotal(
                profile->threads.items,
                &(struct subtotal){.function = i, .calls = row->calls, .total_ns = row->total_ns});
    }
}

/* Their rows come in the order in which they first began. */
void collect_phases(struct tables_view *view) {
    ARRAY(struct phase_entry) entries = {0};
    EACH_LISTED (view, struct phase_entry, entry, view->header->phases)
        ARRAY_PUSH(entries, *entry);
    while (entries.count) {
        const struct phase_entry *entry = &entries.items[--entries.count];
        (entry->is_inherited ? add_inherited_phase : add_phase)(view, entry);
    }
    mem_free(entries.items);
    add_phase_subtotals(view->profile);
}
