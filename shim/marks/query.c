/* The program reads its own figures, through the same collector and tables as `phprof report`. */
#include "collector/analysis/combine.h"
#include "collector/report/envelope.h"
#include "collector/report/flat.h"
#include "collector/tables/collect.h"
#include "lib/text/demangle.h"
#include "lib/text/escape.h"
#include "shim/marks/marks.h"
#include "shim/record/calibration.h"
#include "shim/runtime/guard.h"
#include "shim/storage/storage.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { FORMAT_BITS = 0x0f, UNIT_BITS = 0xf0 };
_Static_assert(PHPROF_CSV == FORMAT_CSV && PHPROF_JSON == FORMAT_JSON &&
                   PHPROF_CYCLES == UNIT_CYCLES * PHPROF_NANOSECONDS,
               "phprof.h numbers formats and units as the collector does");

struct query {
    void (*answer)(struct query *query, uint32_t function);
    const char *name; /* NULL for all rows */
    struct profile profile;
    bool answered;

    phprof_stats *stats;
    size_t stats_size;

    FILE *file;
    int format;
    struct buffer text;
};

static bool has_plain_name(const struct function *function, const char *name) {
    struct buffer plain = {0};
    bool same = demangle(&plain, function->symbol, NAME_PLAIN) && !strcmp(plain.bytes, name);
    buffer_free(&plain);
    return same;
}

static bool has_name(struct profile *profile, uint32_t index, const char *name, bool demangled) {
    const struct function *function = &profile->functions.items[index];
    if (!demangled)
        return !strcmp(function->symbol, name);
    return !kind_is_mark(function->kind) &&
           (!strcmp(profile_function_name(profile, index), name) || has_plain_name(function, name));
}

/* Of rows with one name, a mark wins over a function, and then the one with more calls. */
static bool comes_before(const struct function *one, const struct function *other) {
    bool is_mark = kind_is_mark(one->kind);
    return is_mark == kind_is_mark(other->kind) ? one->calls > other->calls : is_mark;
}

static uint32_t find_row(struct profile *profile, const char *name) {
    const struct function *functions = profile->functions.items;
    uint32_t found = NONE;
    for (int demangled = 0; demangled < 2 && found == NONE; demangled++)
        for (uint32_t i = 0; i < profile->functions.count; i++)
            if (has_name(profile, i, name, demangled) &&
                (found == NONE || comes_before(&functions[i], &functions[found])))
                found = i;
    return found;
}

static bool collect_so_far(struct profile *profile) {
    struct profile by_phase = {0};
    struct buffer error = {0};
    calibration_publish(wiped.tables);
    bool collected = collect_tables(wiped.tables, storage_size(), true, &by_phase, &error) &&
                     profile_merge(profile, &by_phase, &(struct merge_options){0}, &error);
    profile_combine(profile);
    profile_free(&by_phase);
    buffer_free(&error);
    return collected;
}

static void answer_query(void *argument) {
    struct query *query = argument;
    if (collect_so_far(&query->profile)) {
        uint32_t function = query->name ? find_row(&query->profile, query->name) : NONE;
        if (!query->name || function != NONE) {
            query->answer(query, function);
            query->answered = true;
        }
    }
    profile_free(&query->profile);
}

static bool ask(struct query *query) {
    struct turn *turn = mark_take_turn(MARK_STACK_POINTER());
    if (!turn)
        return false;
    /* On the CPU clock, this is how far open calls have run. */
    turn->lane->last_event = lane_now(turn->lane);
    guarded(phase_measure, NULL);
    guarded(answer_query, query);
    turn_release(turn);
    return query->answered;
}

void query_hand_over(void *theirs, size_t their_size, const void *ours, size_t our_size) {
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, MIN(their_size, our_size));
}

static void fill_stats(struct query *query, uint32_t index) {
    phprof_stats stats = {.cycles_per_ns = profile_cycles_per_ns(&query->profile)};
    EACH_FIGURE (figure) {
        double value = function_figure(&query->profile.functions.items[index], figure);
        if (!figures[figure].stat_end || isnan(value))
            continue;
        void *member = (char *)&stats + (figures[figure].stat_end - sizeof(uint64_t));
        if (figures[figure].unit == COLUMN_TIME)
            *(double *)member = value;
        else
            *(uint64_t *)member = (uint64_t)value;
    }
    if (query->stats)
        query_hand_over(query->stats, query->stats_size, &stats, sizeof stats);
}

int query_get(const char *name, phprof_stats *stats, size_t stats_size) {
    return name &&
           ask(&(struct query){
               .answer = fill_stats, .name = name, .stats = stats, .stats_size = stats_size});
}

static enum format format_of(int format) {
    return format & FORMAT_BITS;
}

static enum unit unit_of(int format) {
    return (format & UNIT_BITS) / PHPROF_NANOSECONDS;
}

static struct style style_of(const struct query *query) {
    enum format format = format_of(query->format);
    bool may_be_terminal = format == FORMAT_TEXT;
    struct style style = style_for(may_be_terminal ? fileno(query->file) : -1);
    style.format = format;
    style.cycles_per_ns = profile_cycles_per_ns(&query->profile);
    style.unit = unit_of(query->format);
    if (style.unit == UNIT_CYCLES && style.cycles_per_ns == 0)
        style.unit = UNIT_NS;
    return style;
}

static void add_line(struct buffer *out, struct profile *profile, uint32_t index,
                     const struct style *style) {
    static const enum figure shown[] = {FIGURE_TOTAL, FIGURE_MEAN, FIGURE_STDDEV, FIGURE_MIN,
                                        FIGURE_MAX};
    const struct function *function = &profile->functions.items[index];
    escape_terminal(out, profile_function_name(profile, index));
    buffer_printf(out, ": %s %s", show_count((double)function->calls).text,
                  plural(function->calls, "call", "calls"));
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        buffer_printf(out, "; %s %s%s", figures[shown[i]].key, function->estimated ? "~" : "",
                      show_time(style, function_figure(function, shown[i])).text);
    double cpu_ns = function_figure(function, FIGURE_CPU);
    if (!isnan(cpu_ns))
        buffer_printf(out, "; cpu %s", show_time(style, cpu_ns).text);
    buffer_add_text(out, "\n");
}

static void add_phases(struct query *query, const struct selection *selection,
                       const struct style *style) {
    struct rows phases = {0};
    for (uint32_t i = 0; i < query->profile.functions.count; i++)
        if (query->profile.functions.items[i].kind == KIND_PHASE && is_chosen(selection, i))
            ARRAY_PUSH(phases.list, (struct row){.function = i});
    flat_phases(&query->text, &query->profile, style, &phases);
    mem_free(phases.list.items);
}

/* As text there is no heading, and no remark that the program is still running. */
static void add_table(struct query *query, uint32_t function, const struct style *style) {
    struct profile *profile = &query->profile;
    bool phases = query->format & PHPROF_PHASES, framed = style->format == FORMAT_JSON;
    bool *chosen = function == NONE ? NULL : mem_zeroed(profile->functions.count, sizeof *chosen);
    if (chosen)
        chosen[function] = true;
    if (framed)
        report_begin(&query->text, profile, style, phases ? "phases" : "functions");
    if (phases)
        add_phases(query, &(struct selection){chosen, FIGURE_SELF, 0}, style);
    else
        flat_functions(&query->text, profile, style, &(struct selection){chosen, BY_SHARE, 0});
    if (framed)
        report_end(&query->text, profile, style, false);
    mem_free(chosen);
}

static void write_text(struct query *query, uint32_t function) {
    struct style style = style_of(query);
    if (function != NONE && style.format == FORMAT_TEXT)
        add_line(&query->text, &query->profile, function, &style);
    else
        add_table(query, function, &style);
}

static void free_text(void *text) {
    buffer_free(text);
}

/* The stream is the program's: it may block, allocate or call back, so the guard is not held. */
static bool print(FILE *file, const char *name, int format) {
    if (!file || format < 0 || format_of(format) > FORMAT_JSON || unit_of(format) >= UNIT_COUNT)
        return false;
    struct query query = {.answer = write_text, .name = name, .file = file, .format = format};
    bool printed = ask(&query);
    const char *text = buffer_text(&query.text);
    if (printed && format_of(format) == FORMAT_CSV && format & PHPROF_NO_HEADER)
        text = strchr(text, '\n') + 1;
    printed = printed && fputs(text, file) != EOF;
    guarded(free_text, &query.text);
    return printed;
}

int query_print(FILE *file, int format) {
    return print(file, NULL, format);
}

int query_print_one(FILE *file, const char *name, int format) {
    return name && print(file, name, format);
}
