#include "tools/phprof/diff/presentation.h"

#include "lib/text/escape.h"
#include "lib/text/shorten.h"
#include "lib/text/table.h"
#include "tools/phprof/common/command.h"
#include "tools/phprof/diff/columns.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { MOST_NAMED = 5, NAME_COLUMNS = 60 };

/* clang-format off */
static const struct column own_columns[] = {
    {NULL,               "Function", COLUMN_NAME,    0, false},
    {NULL,               "Value",    COLUMN_PROSE,   0, true},
    {"name",             NULL,       COLUMN_NAME,    0, false},
    {"module",           "Module",   COLUMN_PATH,    9, true},
    {"caller",           NULL,       COLUMN_NAME,    0, false},
    {"kind",             NULL,       COLUMN_TEXT,    0, false},
    {"verdict",          "Verdict",  COLUMN_TEXT,    0, false},
    {"slowdown_percent", "By",       COLUMN_CHANGE,  0, false},
    {"noise_percent",    NULL,       COLUMN_PERCENT, 0, false},
    {NULL,               "Noise",    COLUMN_PERCENT, 1, true},
    {NULL,               "Cause",    COLUMN_TEXT,    0, true},
    {NULL,               "Time",     COLUMN_TIME,    0, false},
    {"estimated",        NULL,       COLUMN_FLAG,    0, false},
    {"negligible",       NULL,       COLUMN_FLAG,    0, false},
    {"fails_gate",       NULL,       COLUMN_FLAG,    0, false},
};

/* These follow the figures. */
static const struct column time_columns[] = {
    {"cause",              NULL, COLUMN_TEXT, 0, false},
    {"base_time",          NULL, COLUMN_TIME, 0, false},
    {"new_time",           NULL, COLUMN_TIME, 0, false},
    {"base_total_blocked", NULL, COLUMN_TIME, 0, false},
    {"new_total_blocked",  NULL, COLUMN_TIME, 0, false},
    {"key",                NULL, COLUMN_TEXT, 0, false},
    {"value",              NULL, COLUMN_TEXT, 0, false},
};
/* clang-format on */

static const enum tone verdict_tones[VERDICT_COUNT] = {
    [VERDICT_SLOWER] = TONE_BAD,           [VERDICT_FASTER] = TONE_GOOD,
    [VERDICT_NEW] = TONE_ACCENT,           [VERDICT_VANISHED] = TONE_ACCENT,
    [VERDICT_INCONCLUSIVE] = TONE_WARNING, [VERDICT_SAME] = TONE_FAINT,
};

static bool gate_failed(const struct presentation *presentation) {
    return comparison_fails_gate(presentation->comparison, presentation->limit);
}

enum {
    MOST_COLUMNS =
        COUNT_OF(own_columns) + COUNT_OF(time_columns) + (size_t)FIGURES_IN_DIFF * CHANGE_COLUMNS
};

static struct table begin_table(struct buffer *out, const struct presentation *presentation) {
    static struct column columns[MOST_COLUMNS];
    size_t count = COUNT_OF(own_columns);
    memcpy(columns, own_columns, sizeof own_columns);
    EACH_COMPARED (figure)
        for (unsigned which = 0; which < CHANGE_COLUMNS; which++)
            columns[count++] = change_column(figure, which);
    memcpy(columns + count, time_columns, sizeof time_columns);
    return table_begin(out, &presentation->style, columns, count + COUNT_OF(time_columns));
}

static void add_row(struct table *table, const struct presentation *presentation,
                    const struct change *change) {
    struct buffer title = {0}, value = {0};
    buffer_add_text(&title, change->title);
    if (change->caller && *change->caller)
        buffer_printf(&title, " [from %s]", change->caller);
    if (change->key)
        buffer_printf(&value, "%s=%s", change->key, change->value);
    enum tone tone = verdict_tones[change->verdict];
    struct cell cells[MOST_COLUMNS] = {
        {.text = buffer_text(&title)},
        {.text = value.bytes},
        {.text = change->name},
        {.text = change->module, .tone = TONE_FAINT},
        {.text = change->caller},
        {.text = kind_names[change->kind]},
        {.text = verdict_names[change->verdict], .tone = tone},
        {.number = change->slowdown, .estimated = change->estimated, .tone = tone},
        {.number = change->noise},
        {.number = change_shown_noise(change),
         .at_least = change->noise > MOST_SHOWN_NOISE,
         .tone = TONE_FAINT},
        {.text = change->cause},
        {.number = change_time(change, change_shown_side(change)), .estimated = change->estimated},
        {.number = change->estimated},
        {.number = change->negligible},
        {.number = change_fails_gate(change, presentation->limit)},
    };
    struct cell *cell = cells + COUNT_OF(own_columns);
    EACH_COMPARED (figure)
        for (unsigned which = 0; which < CHANGE_COLUMNS; which++)
            *cell++ = change_cell(change, figure, which);
    cell++->text = change->cause;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        cell[side].number = change_time(change, side);
        cell[SIDE_COUNT + side].number = change->parts[side][PART_BLOCKED];
    }
    cell += 2L * SIDE_COUNT;
    cell++->text = change->key;
    cell->text = change->value;
    table_add_row(table, cells);
    buffer_free(&title);
    buffer_free(&value);
}

/* Returns how many rows it left out. CSV has one table for functions and values. */
static size_t add_table(struct buffer *out, const struct presentation *presentation,
                        struct changes changes) {
    struct table table = begin_table(out, presentation);
    size_t seen[VERDICT_COUNT] = {0};
    ARRAY_EACH (change, changes)
        if (!presentation->top || seen[change->verdict]++ < presentation->top)
            add_row(&table, presentation, change);
    size_t left_out = changes.count - table.row_count;
    if (presentation->style.format == FORMAT_CSV)
        ARRAY_EACH (change, presentation->comparison->values)
            add_row(&table, presentation, change);
    table_end(&table);
    return left_out;
}

/* Writes `text` as a paragraph, and clears it. */
static void say(struct buffer *out, const struct style *style, enum tone tone,
                struct buffer *text) {
    if (style->format == FORMAT_TEXT) {
        style_paragraph(out, style, tone, "%s", buffer_text(text));
    } else if (style->format == FORMAT_MARKDOWN) {
        escape_markdown(out, buffer_text(text));
        buffer_add_text(out, "\n\n");
    } else {
        warn_user("%s", buffer_text(text));
    }
    buffer_free(text);
}

static void add_whole(struct buffer *out, const struct style *style, const struct change *whole) {
    static const char *const part_names[PART_COUNT] = {"running", "blocked", "wall time"};
    struct buffer text = {0};
    const char *mark = whole->estimated ? "~" : "", *before = " (";
    buffer_printf(&text, "%c%s: ", toupper(*whole->name), whole->name + 1);
    if (whole->cause)
        buffer_printf(&text, "%s%s ", mark, show_share(fabs(whole->slowdown)).text);
    buffer_add_text(&text, verdict_names[whole->verdict]);
    for (enum part part = 0; part < PART_COUNT; part++) {
        double base = whole->parts[SIDE_BASE][part], next = whole->parts[SIDE_NEW][part];
        if (base + next > 0) {
            buffer_printf(&text, "%s%s %s%s, then %s%s", before, part_names[part], mark,
                          show_time(style, base).text, mark, show_time(style, next).text);
            before = "; ";
        }
    }
    buffer_add_text(&text, *before == ';' ? ")" : "");
    say(out, style, whole->verdict == VERDICT_SAME ? TONE_PLAIN : verdict_tones[whole->verdict],
        &text);
}

static void add_heading(struct buffer *out, const struct presentation *presentation) {
    const struct comparison *comparison = presentation->comparison;
    struct buffer text = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        buffer_printf(&text, "%s %s (%zu %s)",
                      side == SIDE_BASE ? "Base:" : "New: ", presentation->paths[side],
                      comparison->runs[side], plural(comparison->runs[side], "run", "runs"));
        say(out, &presentation->style, TONE_PLAIN, &text);
    }
    if (comparison->whole.name)
        add_whole(out, &presentation->style, &comparison->whole);
}

static void add_verdict_counts(struct buffer *out, const struct presentation *presentation,
                               size_t left_out) {
    size_t counts[VERDICT_COUNT] = {0};
    bool estimated = false;
    ARRAY_EACH (change, presentation->comparison->changes) {
        counts[change->verdict]++;
        estimated |= change->estimated;
    }
    struct buffer text = {0};
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (counts[verdict])
            buffer_printf(&text, "%s%s %s",
                          text.size ? ", " : "Functions: ", show_count(counts[verdict]).text,
                          verdict_names[verdict]);
    buffer_add_text(&text, text.size ? "." : "Neither side has a timed function.");
    if (left_out)
        buffer_printf(&text, " --top 0 shows the other %s.", show_count(left_out).text);
    if (estimated)
        buffer_add_text(&text, " ~ marks figures that are estimated from samples.");
    say(out, &presentation->style, TONE_FAINT, &text);
}

static void add_warnings(struct buffer *out, const struct presentation *presentation) {
    struct buffer text = {0};
    ARRAY_EACH (warning, presentation->comparison->warnings) {
        buffer_add_text(&text, *warning);
        say(out, &presentation->style, TONE_WARNING, &text);
    }
}

static void name_slowdown(struct buffer *text, const struct change *change, size_t earlier) {
    if (earlier >= MOST_NAMED)
        return;
    struct buffer name = {0};
    escape_terminal(&name, change->title);
    buffer_add_text(text, earlier ? ", " : "");
    shorten_name(text, buffer_text(&name), NAME_COLUMNS);
    buffer_printf(text, " +%s", show_share(change->slowdown).text);
    buffer_free(&name);
}

static void explain_failure(struct buffer *text, const struct presentation *presentation) {
    const struct comparison *comparison = presentation->comparison;
    size_t count = 0;
    bool proven = false;
    for (size_t i = 0; i <= comparison->changes.count; i++) {
        const struct change *change =
            i < comparison->changes.count ? &comparison->changes.items[i] : &comparison->whole;
        if (change_fails_gate(change, presentation->limit)) {
            name_slowdown(text, change, count++);
            proven |= change->verdict == VERDICT_SLOWER;
        }
    }
    if (count > MOST_NAMED)
        buffer_printf(text, " and %zu more", count - MOST_NAMED);
    buffer_add_text(text, proven ? "." : ". This may be noise: there are too few runs to tell.");
}

static void explain_pass(struct buffer *text, const struct comparison *comparison) {
    size_t doubtful = comparison_count_doubts(comparison);
    buffer_add_text(text, "no slowdown past that was found.");
    if (doubtful)
        buffer_printf(text, " Noise may hide one in %zu %s.", doubtful,
                      plural(doubtful, "function", "functions"));
}

static void add_gate(struct buffer *out, const struct presentation *presentation) {
    bool failed = gate_failed(presentation);
    struct buffer text = {0};
    buffer_printf(&text, "Gate at %s%% %s: ", show_decimal(100 * presentation->limit, 3).text,
                  failed ? "failed" : "passed");
    if (presentation->comparison->has_partial_run)
        buffer_add_text(&text, "a run failed or is incomplete.");
    else if (failed)
        explain_failure(&text, presentation);
    else
        explain_pass(&text, presentation->comparison);
    say(out, &presentation->style, failed ? TONE_BAD : TONE_GOOD, &text);
}

static void add_json(struct buffer *out, const struct presentation *presentation) {
    const struct comparison *comparison = presentation->comparison;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        buffer_add_text(out, side == SIDE_BASE ? "{\"base\": {\"path\": " : "\"new\": {\"path\": ");
        escape_json(out, presentation->paths[side]);
        buffer_printf(out, ", \"runs\": %zu}, ", comparison->runs[side]);
    }
    buffer_printf(
        out,
        "\"threshold_percent\": %s, \"enough_runs\": %s, \"gate_failed\": %s,\n \"warnings\": [",
        show_decimal(100 * comparison->threshold, 3).text,
        comparison_has_enough_runs(comparison) ? "true" : "false",
        gate_failed(presentation) ? "true" : "false");
    for (size_t i = 0; i < comparison->warnings.count; i++) {
        buffer_add_text(out, i ? ", " : "");
        escape_json(out, comparison->warnings.items[i]);
    }
    buffer_add_text(out, "],\n \"whole\": ");
    struct table whole = begin_table(out, presentation);
    if (comparison->whole.name)
        add_row(&whole, presentation, &comparison->whole);
    table_end(&whole);
    buffer_add_text(out, ",\n \"functions\": ");
    add_table(out, presentation, comparison->changes);
    buffer_add_text(out, ",\n \"values\": ");
    add_table(out, presentation, comparison->values);
    buffer_add_text(out, "}\n");
}

static void add_prose(struct buffer *out, const struct presentation *presentation) {
    add_heading(out, presentation);
    if (presentation->style.format == FORMAT_TEXT)
        buffer_add_text(out, "\n");
    size_t left_out = add_table(out, presentation, presentation->comparison->changes);
    buffer_add_text(out, "\n");
    if (presentation->comparison->values.count) {
        left_out += add_table(out, presentation, presentation->comparison->values);
        buffer_add_text(out, "\n");
    }
    add_verdict_counts(out, presentation, left_out);
    add_warnings(out, presentation);
}

void present_comparison(struct buffer *out, const struct presentation *presentation) {
    enum format format = presentation->style.format;
    bool for_people = format_is_for_people(format);
    if (for_people) {
        add_prose(out, presentation);
    } else if (format == FORMAT_JSON) {
        add_json(out, presentation);
    } else {
        add_table(out, presentation, presentation->comparison->changes);
        add_warnings(out, presentation);
    }
    if (for_people ? !isnan(presentation->limit) : gate_failed(presentation))
        add_gate(out, presentation);
}
