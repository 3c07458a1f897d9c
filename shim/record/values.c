/* An argument's row is found when the call begins, and a result's when it returns. Both get their
 * figures at the end. */
#include "collector/profile/values.h"
#include "lib/base/hash.h"
#include "shim/modules/value_text.h"
#include "shim/record/value_rows.h"

#include <errno.h>

/* The same in every thread, since both variables are in its static block. */
static intptr_t errno_distance;

static int thread_errno(void) {
    return *(const int *)((intptr_t)&self + errno_distance);
}

static table_ref outcomes_like(struct lane *lane, const struct watch_entry *watch, enum need need) {
    struct outcomes *outcomes =
        lane_take(lane, sizeof *outcomes + watch->key_count * sizeof *outcomes->tables, need);
    if (!outcomes)
        return 0;
    errno_distance = (intptr_t)&errno - (intptr_t)&self;
    outcomes->failure = watch->failure;
    outcomes->key_count = watch->key_count;
    for (size_t i = 0; i < watch->key_count; i++)
        outcomes->tables[i] = (struct value_table){.key = watch->keys[i], .name = watch->names[i]};
    return ref_of(lane->tables, outcomes);
}

table_ref outcomes_for(struct lane *lane, table_ref watch, enum need need) {
    return outcomes_like(lane, table_at(lane->tables, watch), need);
}

ALWAYS_INLINE struct outcomes *outcomes_at(const struct lane *lane, table_ref ref) {
    return table_at(lane->tables, ref);
}

ALWAYS_INLINE struct call_values *values_of(const struct lane *lane, const struct frame *frame) {
    return table_at(lane->tables, frame->values);
}

struct search {
    struct lane *lane;
    struct value_table *table;
    uint64_t number;
    table_ref row;
};

/* Inside the guard. */
static table_ref row_with_text(struct lane *lane, struct value_table *table, uint64_t number,
                               const char *text) {
    table_ref ref = row_known(lane, table, number);
    if (!ref && (ref = row_for_new(lane, table, number)) != table->other)
        memcpy(table_at(lane->tables, row_at(lane, ref)->text), text, strlen(text) + 1);
    return ref;
}

static void find_pointer(void *argument) {
    struct search *search = argument;
    char text[VALUE_TEXT_SIZE];
    bool is_text = search->table->key.form == FORM_TEXT;
    if (search->table->key.accessor)
        search->number = accessor_call(search->table->key.accessor, search->number);
    (is_text ? value_read_text : value_name_address)(search->number, text);
    search->row = row_with_text(search->lane, search->table,
                                is_text ? hash_text(text, 0) : search->number, text);
}

NEVER_INLINE table_ref find_slowly(struct lane *lane, struct value_table *table, uint64_t number) {
    if (table->key.form < FORM_ADDRESS)
        return row_for_new(lane, table, number);
    struct search search = {lane, table, number, 0};
    lane_upkeep(lane, find_pointer, &search);
    return search.row;
}

ALWAYS_INLINE table_ref row_of_number(struct lane *lane, struct value_table *table,
                                      uint64_t number) {
    table_ref row = table->key.form == FORM_TEXT ? 0 : row_known(lane, table, number);
    return LIKELY(row) ? row : find_slowly(lane, table, number);
}

/* A size stands for its range by its highest bit. */
ALWAYS_INLINE uint64_t number_in(const struct value_key *key, uint64_t word) {
    unsigned unused = 64 - key->bits;
    uint64_t number =
        key->is_signed ? (uint64_t)((int64_t)(word << unused) >> unused) : word << unused >> unused;
    if (key->form != FORM_SIZE || !number || (key->is_signed && (int64_t)number < 0))
        return number;
    return 1ULL << (63 ^ __builtin_clzll(number));
}

ALWAYS_INLINE uint64_t word_of(const struct saved_registers *call, size_t word) {
    return word < COUNT_OF(call->arguments) ? call->arguments[word]
           : word < FIRST_STACK_WORD        ? 0
                                     : ((const uint64_t *)(call + 1))[word - FIRST_STACK_WORD];
}

ALWAYS_INLINE table_ref row_of_argument(struct lane *lane, struct value_table *table,
                                        const struct saved_registers *call) {
    const struct value_key *key = &table->key;
    if (key->source != FROM_ARGUMENT)
        return 0;
    uint64_t word = word_of(call, key->word);
    if (key->times_next && __builtin_mul_overflow(word, word_of(call, key->word + 1), &word))
        word = UINT64_MAX;
    return row_of_number(lane, table, number_in(key, word));
}

NEVER_INLINE table_ref row_of_result(struct lane *lane, struct value_table *table,
                                     uintptr_t result) {
    const struct value_key *key = &table->key;
    if (key->source != FROM_ERRNO)
        return key->source == FROM_RESULT ? row_of_number(lane, table, number_in(key, result)) : 0;
    uint32_t error = key->failure == FAILS_WITH_CODE ? (uint32_t)result : (uint32_t)thread_errno();
    return row_of_number(lane, table, result_is_failure(key->failure, result) ? error : NO_ERROR);
}

ALWAYS_INLINE void give_back(const struct lane *lane, struct call_values *values) {
    values->outcomes = 0;
    values->next_spare = lane->state->values.spare;
    lane->state->values.spare = ref_of(lane->tables, values);
}

static void take_more(void *argument) {
    enum { AT_ONCE = 8 };
    struct lane *lane = argument;
    struct call_values *more = lane_take(lane, AT_ONCE * sizeof *more, FOR_PATHS);
    for (size_t i = 0; more && i < AT_ONCE; i++)
        give_back(lane, &more[i]);
    lane->state->values.are_used = true;
}

/* NULL if there is no room. */
ALWAYS_INLINE struct call_values *take_values(struct lane *lane, table_ref outcomes) {
    struct lane_state *state = lane->state;
    if (UNLIKELY(!state->values.spare) && lane_may_take(lane, FOR_PATHS))
        lane_upkeep(lane, take_more, lane);
    table_ref ref = state->values.spare;
    if (UNLIKELY(!ref))
        return NULL;
    struct call_values *values = table_at(lane->tables, ref);
    state->values.spare = values->next_spare;
    values->outcomes = outcomes;
    return values;
}

ALWAYS_INLINE void give_to_frame(const struct lane *lane, const struct call_values *values,
                                 struct frame *frame) {
    frame->values = (table_ref)(((uintptr_t)values - (uintptr_t)lane->tables) / REF_UNIT);
    IN_ORDER();
    frame->key |= FRAME_VALUED;
}

ALWAYS_INLINE void hold_row(const struct lane *lane, table_ref *holder, table_ref row) {
    *holder = row;
    if (row)
        row_at(lane, row)->open++;
}

void values_begin(struct lane *lane, table_ref edge, const struct saved_registers *call) {
    struct frame *frame = lane->top;
    table_ref ref = tally_of(lane, edge)->outcomes;
    struct outcomes *outcomes = outcomes_at(lane, ref);
    struct call_values *values = take_values(lane, ref);
    if (UNLIKELY(!values))
        return;
    for (size_t i = 0; i < outcomes->key_count; i++)
        hold_row(lane, &values->rows[i], row_of_argument(lane, &outcomes->tables[i], call));
    if (LIKELY(frame == lane->top && frame->edge == edge))
        give_to_frame(lane, values, frame);
}

void values_count(struct lane *lane, table_ref edge, const struct saved_registers *call) {
    struct outcomes *outcomes = outcomes_at(lane, tally_of(lane, edge)->outcomes);
    for (size_t i = 0; i < outcomes->key_count; i++) {
        table_ref row = row_of_argument(lane, &outcomes->tables[i], call);
        if (!row)
            continue;
        row_at(lane, row)->calls++;
        row_add_caller(lane, row_at(lane, row), (struct caller_entry){1, 0, edge});
    }
}

struct labelling {
    struct lane *lane;
    struct tally *tally;
    uint64_t hash;
    const char *text;
    table_ref row;
};

static void prepare_labels(struct lane *lane, struct tally *tally) {
    if (tally->outcomes)
        return;
    struct watch_entry watch = {.key_count = 1,
                                .keys = {{.source = FROM_LABEL, .form = FORM_TEXT}},
                                .names = {string_ref(LABEL_KEY)}};
    tally->outcomes = watch.names[0] ? outcomes_like(lane, &watch, FOR_PATHS) : 0;
}

static void find_label(void *argument) {
    struct labelling *label = argument;
    struct lane *lane = label->lane;
    prepare_labels(lane, label->tally);
    struct outcomes *outcomes = outcomes_at(lane, label->tally->outcomes);
    char text[VALUE_TEXT_SIZE];
    value_copy_text(label->text, text);
    if (label->tally->outcomes)
        label->row = row_with_text(lane, outcomes->tables, label->hash, text);
}

void values_label(struct lane *lane, struct frame *region, uint64_t hash, const char *text) {
    table_ref edge = frame_origin(region);
    if (!edge || !edge_at(lane, edge)->tally)
        return;
    struct labelling label = {lane, tally_of(lane, edge), hash, text, 0};
    if (label.tally->outcomes)
        label.row = row_known(lane, outcomes_at(lane, label.tally->outcomes)->tables, hash);
    if (!label.row)
        lane_upkeep(lane, find_label, &label);
    if (!label.row)
        return;
    bool had_label = region->key & FRAME_VALUED;
    struct call_values *values =
        had_label ? values_of(lane, region) : take_values(lane, label.tally->outcomes);
    if (!values)
        return;
    if (had_label)
        row_at(lane, *values->rows)->open--;
    hold_row(lane, values->rows, label.row);
    give_to_frame(lane, values, region);
}

const char *values_label_of(const struct lane *lane, const struct frame *region) {
    table_ref row = *values_of(lane, region)->rows;
    return row && row_at(lane, row)->text ? table_at(lane->tables, row_at(lane, row)->text) : "";
}

void values_add_waits(struct lane *lane, struct waits waits) {
    for (struct frame *frame = lane->top; lane->state->values.are_used && frame > lane->bottom;
         frame--) {
        if (frame->key & FRAME_VALUED) {
            waits_add(&values_of(lane, frame)->waits, waits);
            frame_add_details(lane, frame); /* so that it ends on the general path */
        }
    }
}

struct call_end {
    table_ref edge; /* that counted it */
    bool is_timed, has_result, failed;
    uint64_t ticks;
    uintptr_t result;
    const struct waits *waits; /* or NULL */
};

/* The usual call finds its caller in the first slot, and its bucket ready. */
ALWAYS_INLINE void add_call(struct lane *lane, struct value_row *row, const struct call_end *end) {
    bool is_nested = row->open && edge_at(lane, end->edge)->nested;
    uint64_t ticks = end->ticks, outermost = is_nested ? 0 : ticks, octave = row_of(ticks);
    struct caller_entry *caller = caller_at(lane, row, end->edge, 0);
    row->calls++;
    row->ticks += outermost;
    if (end->waits && !is_nested)
        waits_add(&row->waits, *end->waits);
    if (LIKELY(caller->edge == end->edge)) {
        caller->calls++;
        caller->ticks += outermost;
    } else {
        row_add_caller(lane, row, (struct caller_entry){1, outermost, end->edge});
    }
    if (UNLIKELY(!end->is_timed))
        return;
    if (UNLIKELY(ticks < row->min || ticks > row->max || ticks >= LONGEST_TICKS ||
                 row->timed <= CALLS_WITHOUT_HISTOGRAM || !row->octaves[octave]))
        return row_add_duration(lane, row, ticks);
    ((uint64_t *)table_at(lane->tables, row->octaves[octave]))[column_of(ticks, octave)]++;
    row->sum += ticks;
    row->squares += (unsigned __int128)ticks * ticks;
    row->timed++;
}

/* Returns the row of its first key, or 0. Without an edge, the call was counted before a reset. */
ALWAYS_INLINE table_ref end_with_values(struct lane *lane, struct call_values *values,
                                        const struct call_end *end) {
    table_ref ref = values->outcomes, first = 0;
    if (UNLIKELY(!ref))
        return 0;
    struct outcomes *outcomes = outcomes_at(lane, ref);
    for (size_t i = outcomes->key_count; i--;) {
        first = values->rows[i];
        if (first)
            row_at(lane, first)->open--;
        else if (end->has_result && end->edge)
            first = row_of_result(lane, &outcomes->tables[i], end->result);
        if (!first || !end->edge)
            continue;
        row_at(lane, first)->errors += end->failed;
        add_call(lane, row_at(lane, first), end);
    }
    give_back(lane, values);
    return first;
}

void values_end(struct lane *lane, const struct frame *frame, uint64_t ticks, uintptr_t result,
                bool failed) {
    end_with_values(lane, values_of(lane, frame),
                    &(struct call_end){frame->edge, true, true, failed, ticks, result, NULL});
}

void values_expect_result(struct lane *lane, uintptr_t stack_pointer, uintptr_t result) {
    lane->state->values.returning = stack_pointer;
    lane->state->values.result = result;
}

void values_finish(struct lane *lane, const struct frame *frame, bool timed) {
    bool has_time = !(frame->key & FRAME_UNTIMED);
    struct waits *waits = frame->key & FRAME_VALUED ? &values_of(lane, frame)->waits : NULL;
    struct call_end end = {.edge = frame_origin(frame),
                           .is_timed = timed && has_time && clock_is_readable(),
                           .has_result = timed && frame->key & FRAME_DETOUR &&
                                         frame->stack_pointer == lane->state->values.returning,
                           .ticks = has_time ? frame->earlier : 0,
                           .result = lane->state->values.result,
                           .waits = waits};
    end.failed =
        end.has_result && end.edge && count_failure(lane, edge_at(lane, end.edge), end.result);
    if (!waits)
        return;
    lane->state->values.ending = end_with_values(lane, values_of(lane, frame), &end);
    *waits = (struct waits){0};
}

table_ref values_keep_ending(struct lane *lane, table_ref in_place_of) {
    table_ref row = lane->state->values.ending;
    if (in_place_of)
        row_at(lane, in_place_of)->kept--;
    if (row)
        row_at(lane, row)->kept++;
    return row;
}

void values_send_home(struct lane *home, const struct frame *frame) {
    struct call_values *values = values_of(home, frame);
    if (values->outcomes)
        list_prepend(&home->state->values.sent_home, frame->values, &values->next_spare);
}

void values_take_back(struct lane *lane) {
    table_ref *first = &lane->state->values.sent_home;
    for (table_ref ref = *first ? __atomic_exchange_n(first, 0, __ATOMIC_ACQUIRE) : 0; ref;) {
        struct call_values *values = table_at(lane->tables, ref);
        ref = values->next_spare;
        values->waits = (struct waits){0};
        end_with_values(lane, values, &(struct call_end){0});
    }
}

struct adoption {
    struct lane *lane;
    struct frame *frame;
    const struct call_values *old;
};

static table_ref row_like(struct lane *lane, struct value_table *table, table_ref model) {
    const struct value_row *row = row_at(lane, model);
    return table->key.form < FORM_ADDRESS
               ? row_of_number(lane, table, row->number)
               : row_with_text(lane, table, row->number, table_at(lane->tables, row->text));
}

static void copy_values(void *argument) {
    const struct adoption *adoption = argument;
    struct lane *lane = adoption->lane;
    const struct call_values *old = adoption->old;
    struct tally *tally = tally_of(lane, adoption->frame->origin);
    if (adoption->frame->key & FRAME_REGION)
        prepare_labels(lane, tally);
    struct call_values *values = tally->outcomes ? take_values(lane, tally->outcomes) : NULL;
    if (!values)
        return;
    struct outcomes *outcomes = outcomes_at(lane, tally->outcomes);
    for (size_t i = 0; i < outcomes->key_count; i++) {
        struct value_table *table = &outcomes->tables[i];
        bool is_other = old->rows[i] == outcomes_at(lane, old->outcomes)->tables[i].other;
        hold_row(lane, &values->rows[i],
                 !old->rows[i] ? 0
                 : is_other    ? table->other
                               : row_like(lane, table, old->rows[i]));
    }
    values->waits = old->waits;
    give_to_frame(lane, values, adoption->frame);
}

void values_adopt(struct lane *lane, struct lane *home, struct frame *frame, bool keeps) {
    struct frame old = *frame;
    frame->key &= ~FRAME_VALUED;
    if (keeps && frame->origin && !(frame->key & FRAME_UNTIMED) && values_of(home, &old)->outcomes)
        lane_upkeep(lane, copy_values, &(struct adoption){lane, frame, values_of(home, &old)});
    values_send_home(home, &old);
}
