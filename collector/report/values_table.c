#include "collector/report/values_table.h"

#include "collector/analysis/callers.h"
#include "collector/analysis/values.h"
#include "collector/report/envelope.h"
#include "lib/text/escape.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { SUMMARY_GROUPS = 5, SUMMARY_VALUES = 8, SHOWN_CALLERS = 3 };

/* clang-format off */
enum {
    NAME, MODULE, KIND, KEY, VALUE, SHARE, BAR,
    FIGURES, CALLERS = FIGURES + FIGURE_COUNT, SHOWN_VALUE, COLUMNS
};
/* clang-format on */

static const struct column own_columns[COLUMNS] = {
    [NAME] = {.key = "name", .type = COLUMN_TEXT},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT},
    [KIND] = {.key = "kind", .type = COLUMN_TEXT},
    [KEY] = {.key = "key", .type = COLUMN_TEXT},
    [VALUE] = {.key = "value", .type = COLUMN_TEXT},
    [SHARE] = {.key = "function_percent", .title = "Share", .type = COLUMN_PERCENT},
    [BAR] = {.title = "", .type = COLUMN_BAR, .spare = 10},
    [CALLERS] = {.key = "callers", .type = COLUMN_JSON},
    [SHOWN_VALUE] = {.title = "Value", .type = COLUMN_PROSE},
};

struct listing {
    struct buffer *out;
    struct profile *profile;
    const struct style *style;
    struct selection selection;
    struct value_groups groups;
    size_t rows_with_callers; /* of each group */
    size_t most_callers;      /* of each row, in text */
    struct measure measure;
    double timed_ns;
    struct column columns[COLUMNS];
};

static size_t shown_count(const struct listing *listing, const struct value_group *group) {
    return top_count(&listing->selection, group->rows.list.count);
}

static struct value *value_at(const struct listing *listing, const struct value_group *group,
                              size_t row) {
    return &listing->profile->values.items[group->rows.list.items[row].id];
}

static void locate_callers(const struct listing *listing, site_locator *locate) {
    bool *sites = mem_zeroed(listing->profile->sites.count, sizeof *sites);
    ARRAY_EACH (group, listing->groups.list)
        for (size_t i = 0; i < MIN(shown_count(listing, group), listing->rows_with_callers); i++)
            ARRAY_EACH (calls, value_at(listing, group, i)->callers)
                if (calls->site != NONE)
                    sites[calls->site] = true;
    locate(listing->profile, sites);
    mem_free(sites);
}

static void spell_place(struct buffer *out, const struct profile *profile,
                        const struct call *calls) {
    if (calls->site != NONE)
        spell_site(out, profile, &profile->sites.items[calls->site]);
}

static void add_json_caller(struct buffer *out, struct profile *profile, const struct call *calls) {
    struct buffer place = {0};
    spell_place(&place, profile, calls);
    const char *texts[] = {caller_name(profile, calls), place.bytes};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        buffer_add_text(out, i ? ", \"called_at\": " : "{\"caller\": ");
        (texts[i] ? escape_json : buffer_add_text)(out, texts[i] ? texts[i] : "null");
    }
    buffer_printf(out, ", \"calls\": %s, \"total_ns\": %s}",
                  show_decimal((double)calls->calls, 0).text,
                  show_decimal(calls->total_ns, 0).text);
    buffer_free(&place);
}

static void add_text_caller(const struct listing *listing, struct table *table,
                            const struct call *calls) {
    const char *name = caller_name(listing->profile, calls);
    struct buffer place = {0}, after = {0};
    spell_place(&place, listing->profile, calls);
    buffer_printf(&after, "%s%s(%s in %s %s)", name ? buffer_text(&place) : "",
                  name && place.size ? " " : "", show_time(listing->style, calls->total_ns).text,
                  show_count((double)calls->calls).text, plural(calls->calls, "call", "calls"));
    table_add_detail(table, "        from ",
                     name         ? name
                     : place.size ? place.bytes
                                  : "elsewhere",
                     after.bytes);
    buffer_free(&place);
    buffer_free(&after);
}

static void fill_figures(const struct listing *listing, struct cell *cells,
                         const struct value *value) {
    struct cell *own = cells + FIGURES;
    EACH_FIGURE (figure)
        own[figure].number = value_figure(value, figure);
    own[FIGURE_ERRORS].number = errors_shown(own[FIGURE_ERRORS].number, listing->style);
    own[FIGURE_PERCENT].number = own[FIGURE_SELF].number / listing->timed_ns;
    own[FIGURE_CPU_PERCENT].number =
        measure_cpu_share(&listing->measure, own[FIGURE_SELF_CPU].number);
    cells[SHARE].number = cells[BAR].number = value_share(listing->profile, value);
}

static void add_row(const struct listing *listing, struct table *table, struct value *value,
                    bool with_callers) {
    struct profile *profile = listing->profile;
    const struct function *owner = &profile->functions.items[value->function];
    size_t count = with_callers ? value_callers_by_line(value, profile->sites.items) : 0;
    struct buffer list = {0};
    for (size_t i = 0; listing->style->format == FORMAT_JSON && i < count; i++) {
        buffer_add_text(&list, i ? ", " : "[");
        add_json_caller(&list, profile, &value->callers.items[i]);
    }
    buffer_add_text(&list, list.size ? "]" : "[]");
    struct cell cells[COLUMNS] = {
        [NAME].text = profile_function_name(profile, value->function),
        [MODULE].text = profile_module_name(profile, owner->module),
        [KIND].text = kind_names[owner->kind],
        [KEY].text = value->key,
        [VALUE].text = value->text,
        [CALLERS].text = list.bytes,
        [SHOWN_VALUE].text = *value->text ? value->text : "\"\"",
    };
    fill_figures(listing, cells, value);
    table_add_row(table, cells);
    for (size_t i = 0;
         listing->style->format == FORMAT_TEXT && i < MIN(count, listing->most_callers); i++)
        add_text_caller(listing, table, &value->callers.items[i]);
    buffer_free(&list);
}

static void add_rows(const struct listing *listing, struct table *table,
                     const struct value_group *group) {
    for (size_t i = 0; i < shown_count(listing, group); i++)
        add_row(listing, table, value_at(listing, group, i), i < listing->rows_with_callers);
}

static void add_text_group(const struct listing *listing, const struct value_group *group) {
    style_paragraph(listing->out, listing->style, TONE_STRONG, "%s by %s",
                    profile_function_name(listing->profile, group->function), group->key);
    struct table table = table_begin(listing->out, listing->style, listing->columns, COLUMNS);
    add_rows(listing, &table, group);
    table_end(&table);
    report_omitted(listing->out, listing->style,
                   group->rows.list.count - shown_count(listing, group), "value", "values");
}

static void choose_columns(struct listing *listing) {
    static const enum figure in_text[] = {FIGURE_CALLS, FIGURE_TOTAL, FIGURE_ERRORS, FIGURE_MAX,
                                          FIGURE_P99,   FIGURE_MEAN,  FIGURE_P50};
    struct column *own = listing->columns + FIGURES;
    memcpy(listing->columns, own_columns, sizeof own_columns);
    EACH_FIGURE (figure) {
        bool is_sorted = figure == listing->selection.sort;
        own[figure] =
            (struct column){figures[figure].key, is_sorted ? figures[figure].heading : NULL,
                            figures[figure].unit, .optional = true};
        if (figures[figure].kinds == 1U << KIND_PHASE)
            hide_columns(own, figure, figure);
    }
    for (unsigned i = 0; i < COUNT_OF(in_text); i++) {
        own[in_text[i]].spare = own[in_text[i]].title ? 0 : i;
        own[in_text[i]].title = figures[in_text[i]].heading;
    }
}

static void list_values(struct listing *listing, site_locator *locate) {
    listing->measure = measure_of(listing->profile);
    listing->timed_ns = profile_timed_ns(listing->profile);
    choose_columns(listing);
    if (locate)
        locate_callers(listing, locate);
    if (listing->style->format == FORMAT_TEXT) {
        ARRAY_EACH (group, listing->groups.list) {
            buffer_add_text(listing->out, group == listing->groups.list.items ? "" : "\n");
            add_text_group(listing, group);
        }
        return;
    }
    struct table table = table_begin(listing->out, listing->style, listing->columns, COLUMNS);
    ARRAY_EACH (group, listing->groups.list)
        add_rows(listing, &table, group);
    table_end(&table);
}

void values_table(struct buffer *out, struct profile *profile, const struct style *style,
                  const struct selection *selection, site_locator *locate) {
    struct listing listing = {.out = out,
                              .profile = profile,
                              .style = style,
                              .selection = *selection,
                              .groups = value_groups_of(profile, selection),
                              .rows_with_callers = style->format == FORMAT_CSV ? 0 : SIZE_MAX,
                              .most_callers = selection->chosen ? SIZE_MAX : SHOWN_CALLERS};
    list_values(&listing, locate);
    if (!listing.groups.list.count && style->format == FORMAT_TEXT)
        style_paragraph(out, style, TONE_PLAIN,
                        "There are no values; record with --by, as in `phprof run --by malloc`.");
    value_groups_free(&listing.groups);
}

void values_summary(struct buffer *out, struct profile *profile, const struct style *style,
                    site_locator *locate) {
    struct style fitted = summary_style(style);
    struct selection selection = {NULL, FIGURE_TOTAL, SUMMARY_VALUES};
    struct value_groups all = value_groups_of(profile, &selection);
    struct listing listing = {out,
                              profile,
                              &fitted,
                              selection,
                              all,
                              .rows_with_callers = 1,
                              .most_callers = SHOWN_CALLERS};
    listing.groups.list.count = MIN(all.list.count, SUMMARY_GROUPS);
    if (all.list.count) {
        buffer_add_text(out, "\n");
        list_values(&listing, locate);
    }
    value_groups_free(&all);
}
