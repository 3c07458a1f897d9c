#include "collector/tables/collect_spans.h"

#include "collector/tables/clock.h"
#include "collector/tables/control.h"
#include "collector/tables/mark_tables.h"

enum { MOST_LISTED_SPANS = 1000 }; /* of a lane's open ones; the others are only counted */

static enum kind kind_of(struct tables_view *view, const struct tally *tally) {
    const struct function_entry *entry = VIEW_AT(view, struct function_entry, tally->function);
    return entry ? entry->kind : KIND_COUNT;
}

static const char *name_of(struct tables_view *view, table_ref function) {
    const struct function_entry *entry = VIEW_AT(view, struct function_entry, function);
    return entry ? view_string(view, entry->symbol) : "";
}

static struct counter *counter_of(struct tables_view *view, const struct tally *tally) {
    view->counters_read++;
    return profile_counter(view->profile, name_of(view, tally->function),
                           name_of(view, tally->phase));
}

bool add_counter(struct lane_sums *sums, const struct tally *tally) {
    if (kind_of(sums->view, tally) != KIND_COUNTER)
        return false;
    counter_add(counter_of(sums->view, tally), (int64_t)tally->sum);
    return true;
}

static void add_step(struct tables_view *view, const struct tally *tally,
                     struct event_entry event) {
    struct counter *counter = counter_of(view, tally);
    uint64_t unix_ns =
        (uint64_t)view->header->started_unix_ns + whole_ns(view_since_start_ns(view, event.start));
    ARRAY_PUSH(counter->steps, (struct counter_step){(int64_t)unix_ns, (int64_t)event.ticks});
}

void add_event_of_tally(struct lane_sums *sums, struct event_entry event) {
    struct tables_view *view = sums->view;
    const struct tally *tally = VIEW_AT(view, struct tally, event.edge & ~EVENT_OF_TALLY);
    if (tally && kind_of(view, tally) == KIND_COUNTER)
        add_step(view, tally, event);
    else if (tally)
        view_add_event(view, view_function(view, tally->function, tally->phase), sums->thread,
                       event);
}

/* As an open call, it has its time so far, but no duration. */
static void add_open_span(struct lane_sums *sums, const struct span_entry *span, bool is_listed) {
    struct tables_view *view = sums->view;
    struct lane_subtotal *subtotal = subtotal_of_function(sums, span->function, span->phase);
    if (!subtotal)
        return;
    uint64_t ticks = control_ticks_since(&view->control, span->started, view->ended_at);
    uint64_t began = view->ended_at - ticks;
    subtotal->calls += span->started >= view->control.reset_at;
    subtotal->total_ticks += (double)ticks;
    if (view_has_exited(view))
        note_on_mark(view->profile, "a span had not ended at exit", subtotal->function);
    else if (is_listed)
        ARRAY_PUSH(view->profile->threads.items[sums->thread].open_calls,
                   (struct open_call){.function = subtotal->function,
                                      .tid = span->tid,
                                      .start_ns = view_since_start_ns(view, began),
                                      .duration_ns = (double)ticks * view->ns_per_tick});
    uint64_t lag = view->header->clock == CLOCK_CPU ? 0 : sums->lane->timeline_lag;
    if (sums->lane->timeline && is_listed)
        view_add_event(view, subtotal->function, sums->thread,
                       (struct event_entry){began - lag, ticks, .tid = span->tid});
}

static int oldest_first(const void *one, const void *other, void *unused) {
    (void)unused;
    return COMPARE(((const struct span_entry *)one)->started,
                   ((const struct span_entry *)other)->started);
}

void add_open_spans(struct lane_sums *sums) {
    ARRAY(struct span_entry) open = {0};
    EACH_LISTED (sums->view, struct span_entry, shared, sums->lane->spans) {
        uint32_t serial = __atomic_load_n(&shared->serial, __ATOMIC_ACQUIRE);
        struct span_entry span = *shared;
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (serial % 2 && serial == shared->serial)
            ARRAY_PUSH(open, span);
    }
    mem_sort(open.items, open.count, sizeof *open.items, oldest_first, NULL);
    for (size_t i = 0; i < open.count; i++)
        add_open_span(sums, &open.items[i], i < MOST_LISTED_SPANS);
    mem_free(open.items);
}
