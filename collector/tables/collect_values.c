/* A lane's failed calls, and a row of the profile for each of its values. */
#include "collector/profile/values.h"
#include "collector/tables/clock.h"
#include "collector/tables/lane_sums.h"
#include "collector/tables/value_tables.h"
#include "lib/text/errno_names.h"

#include <inttypes.h>
#include <sys/param.h>

static void spell_error(struct buffer *out, uint64_t number) {
    const char *name = number == NO_ERROR ? "ok" : errno_name((int)number);
    if (name)
        buffer_add_text(out, name);
    else
        buffer_printf(out, "%d", (int)number);
}

static void spell_value(struct buffer *out, struct tables_view *view, struct value_key key,
                        const struct value_row *row) {
    uint64_t number = row->number;
    const char *text = view_at(view, row->text, VALUE_TEXT_SIZE, 1);
    if (text && (*text || key.form == FORM_TEXT))
        buffer_add(out, text, strnlen(text, VALUE_TEXT_SIZE));
    else if (key.source == FROM_ERRNO)
        spell_error(out, number);
    else if (key.form == FORM_ADDRESS)
        buffer_printf(out, number ? "0x%" PRIx64 : NULL_VALUE, number);
    else if (key.is_signed && (int64_t)number < 0)
        buffer_printf(out, "%" PRId64, (int64_t)number);
    else if (key.form == FORM_SIZE && number > 1)
        buffer_printf(out, "%" PRIu64 " to %" PRIu64, number, 2 * number - 1);
    else
        buffer_printf(out, "%" PRIu64, number);
}

/* One key of one function. */
struct listing {
    struct lane_sums *sums;
    uint32_t function;
    bool can_fail;
    struct value_table table;
};

static struct value *value_named(const struct listing *listing, const char *text) {
    struct tables_view *view = listing->sums->view;
    return profile_value(view->profile, listing->function, view_string(view, listing->table.name),
                         text);
}

static struct value *value_of(const struct listing *listing, table_ref ref,
                              const struct value_row *row) {
    if (ref == listing->table.other)
        return value_named(listing, OTHER_VALUES);
    struct buffer text = {0};
    spell_value(&text, listing->sums->view, listing->table.key, row);
    struct value *value = value_named(listing, buffer_text(&text));
    buffer_free(&text);
    return value;
}

static void add_caller(struct lane_sums *sums, struct value *value, struct caller_entry caller) {
    uint32_t index = edge_index(sums, caller.edge);
    if (index == NONE || sums->edges.items[index].parent == NONE)
        return;
    struct call calls = call_along(sums, &sums->edges.items[index]);
    calls.calls = caller.calls;
    calls.total_ns = (double)whole_ns((double)caller.ticks * sums->view->ns_per_tick);
    value_add_caller(value, calls);
}

static void add_calls(const struct listing *listing, struct function *figures, uint64_t calls,
                      uint64_t ticks, struct waits waits) {
    double scale = listing->sums->view->ns_per_tick;
    figures->calls += calls;
    figures->checked_calls += listing->can_fail ? calls : 0;
    figures->total_ns += (double)ticks * scale;
    parts_add(&figures->parts,
              (struct self_parts){(double)ticks_between(waits_sum(waits), ticks) * scale,
                                  (double)waits.blocked * scale, (double)waits.preempted * scale});
}

static void add_durations(struct tables_view *view, const struct value_row *row,
                          struct function *figures) {
    if (row->timed <= CALLS_WITHOUT_HISTOGRAM) {
        for (uint64_t i = 0; i < row->timed; i++)
            collect_duration(view, i ? row->max : row->min, figures);
        return;
    }
    struct tally tally = {.squares = row->squares,
                          .sum = row->sum,
                          .min = row->min,
                          .has_rows = true,
                          .unbinned = row->unbinned,
                          .slowest = {{.ticks = row->max}}};
    memcpy(tally.rows, row->octaves, sizeof tally.rows);
    collect_durations(view, &tally, 0, figures);
}

static void add_row(const struct listing *listing, table_ref ref, struct value_row row) {
    struct tables_view *view = listing->sums->view;
    struct value *value = value_of(listing, ref, &row);
    add_calls(listing, &value->figures, row.calls, row.ticks, row.waits);
    value->figures.errors += row.errors;
    add_durations(view, &row, &value->figures);
    size_t size = (row.caller_mask + 1ULL) * sizeof(struct caller_entry);
    const struct caller_entry *callers =
        view_at(view, row.callers, size, _Alignof(struct caller_entry));
    for (size_t i = 0; callers && i <= row.caller_mask && view_spend(view, sizeof *callers); i++) {
        add_caller(listing->sums, value, callers[i]);
        row.calls = ticks_between(callers[i].calls, row.calls);
        row.ticks = ticks_between(callers[i].ticks, row.ticks);
    }
    if (row.calls) /* there was no room for their callers */
        value_add_caller(value, (struct call){.caller = NONE,
                                              .site = NONE,
                                              .calls = row.calls,
                                              .total_ns = (double)row.ticks * view->ns_per_tick});
}

/* Without any row, a key would be forgotten. */
static void add_rows(const struct listing *listing) {
    struct tables_view *view = listing->sums->view;
    const struct value_row *row;
    for (table_ref ref = listing->table.rows;
         (row = VIEW_AT(view, struct value_row, ref)) && view_spend(view, sizeof *row);
         ref = row->next)
        if (row->calls)
            add_row(listing, ref, *row);
    if (!listing->table.rows)
        value_named(listing, UNKNOWN_VALUE);
    row = VIEW_AT(view, struct value_row, listing->table.other);
    if (row && row->calls) {
        add_row(listing, listing->table.other, *row);
        values_note_pooling(view->profile, listing->function,
                            view_string(view, listing->table.name));
    }
}

static const struct outcomes *outcomes_at(struct tables_view *view, table_ref ref, size_t *keys) {
    const struct outcomes *outcomes = VIEW_AT(view, struct outcomes, ref);
    *keys = outcomes ? MIN(outcomes->key_count, MOST_KEYS) : 0;
    return view_at(view, ref, sizeof *outcomes + *keys * sizeof *outcomes->tables,
                   _Alignof(struct outcomes));
}

static void add_outcomes_of(struct lane_sums *sums, const struct tally *tally,
                            struct lane_subtotal subtotal) {
    size_t keys;
    const struct outcomes *outcomes = outcomes_at(sums->view, tally->outcomes, &keys);
    if (!outcomes)
        return;
    struct function *function = &sums->view->profile->functions.items[subtotal.function];
    function->errors += outcomes->errors;
    function->checked_calls += outcomes->failure && subtotal.accounted_calls ? subtotal.calls : 0;
    for (size_t i = 0; i < keys; i++)
        add_rows(
            &(struct listing){sums, subtotal.function, outcomes->failure, outcomes->tables[i]});
}

void add_outcomes(struct lane_sums *sums) {
    EACH_LISTED (sums->view, struct tally, tally, sums->lane->tallies) {
        const struct lane_subtotal *subtotal =
            tally->outcomes ? used_subtotal(sums, tally->function, tally->phase) : NULL;
        if (subtotal)
            add_outcomes_of(sums, tally, *subtotal);
    }
}

/* A recursive call's time is in that of the outermost one with its value, which comes last. */
static void add_open_value(const struct listing *listing, table_ref ref, struct caller_entry call,
                           struct waits waits) {
    struct lane_sums *sums = listing->sums;
    const struct value_row *row = VIEW_AT(sums->view, struct value_row, ref);
    if (!row)
        return;
    struct value *value = value_of(listing, ref, row);
    uint64_t counted = map_get(&sums->open_values, ref);
    call.ticks = ticks_between(counted, call.ticks);
    map_put(&sums->open_values, ref, MAX(counted + call.ticks, 1));
    add_calls(listing, &value->figures, 1, call.ticks, counted ? (struct waits){0} : waits);
    add_caller(sums, value, call);
}

void add_open_values(struct lane_sums *sums, const struct frame *frame, uint32_t function,
                     uint64_t ticks) {
    struct tables_view *view = sums->view;
    struct caller_entry call = {1, ticks + (frame->key & FRAME_DETAILED ? frame->earlier : 0),
                                frame_origin(frame)};
    const struct edge *edge = VIEW_AT(view, struct edge, call.edge);
    const struct tally *tally = edge ? VIEW_AT(view, struct tally, edge->tally) : NULL;
    const struct call_values *values = VIEW_AT(view, struct call_values, frame->values);
    size_t keys;
    const struct outcomes *outcomes = outcomes_at(view, tally ? tally->outcomes : 0, &keys);
    for (size_t i = 0; outcomes && values && i < keys; i++)
        add_open_value(&(struct listing){sums, function, outcomes->failure, outcomes->tables[i]},
                       values->rows[i], call, values->waits);
}

const char *view_value(struct tables_view *view, const struct tally *tally, table_ref ref) {
    size_t keys;
    const struct outcomes *outcomes = outcomes_at(view, tally->outcomes, &keys);
    const struct value_row *row = VIEW_AT(view, struct value_row, ref);
    if (!outcomes || !keys || !row || ref == outcomes->tables->other)
        return NULL;
    struct buffer text = {0};
    spell_value(&text, view, outcomes->tables->key, row);
    const char *value = profile_string(view->profile, buffer_text(&text));
    buffer_free(&text);
    return value;
}
