/* How figures are shown. Zeroed, it is plain text of any width in readable units. */
#pragma once

#include "lib/base/buffer.h"

#include <stdbool.h>

enum format { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON, FORMAT_MARKDOWN, FORMAT_COUNT };
enum unit { UNIT_AUTO, UNIT_NS, UNIT_US, UNIT_MS, UNIT_S, UNIT_CYCLES, UNIT_COUNT };
enum tone { TONE_PLAIN, TONE_STRONG, TONE_FAINT, TONE_ACCENT, TONE_GOOD, TONE_WARNING, TONE_BAD };

extern const char *const format_names[FORMAT_COUNT];
extern const char *const unit_names[UNIT_COUNT];

static inline bool format_is_for_people(enum format format) {
    return format == FORMAT_TEXT || format == FORMAT_MARKDOWN;
}

enum { USUAL_COLUMNS = 8 };

struct style {
    enum format format;
    enum unit unit;       /* of times in text and CSV; JSON has nanoseconds */
    double cycles_per_ns; /* for UNIT_CYCLES: see profile_cycles_per_ns */
    unsigned width;       /* of the terminal; 0 is unlimited */
    bool colour, unicode;
    unsigned most_columns; /* of a table for people, besides bars; 0 is all */
};

/* Text that suits what `fd` is, and COLUMNS, NO_COLOR, TERM and the locale. -1 is a file. */
struct style style_for(int fd);

/* Around text that is already safe. Without colour they append nothing. */
void style_begin(struct buffer *out, const struct style *style, enum tone tone);
void style_end(struct buffer *out, const struct style *style, enum tone tone);

/* Escapes one paragraph and wraps it to the terminal. */
void style_paragraph(struct buffer *out, const struct style *style, enum tone tone,
                     const char *format, ...) __attribute__((format(printf, 4, 5)));

/* `fancy` where the terminal has UTF-8, else `plain`. */
static inline const char *style_pick(const struct style *style, const char *fancy,
                                     const char *plain) {
    return style->unicode ? fancy : plain;
}

static inline const char *plural(size_t count, const char *one, const char *many) {
    return count == 1 ? one : many;
}

/* Figures as text, returned by value for use as arguments: show_count(n).text. NaN reads "-". */
struct shown {
    char text[48];
};

struct shown show_count(double count);                          /* 1,234,567 */
struct shown show_time(const struct style *style, double ns);   /* 1.23 ms */
struct shown show_offset(double ns);                            /* 1234.5s, for --from */
struct shown show_share(double fraction);                       /* 12.3% */
struct shown show_size(double kb);                              /* 12.3 MiB */
struct shown show_decimal(double number, unsigned most_places); /* 1234.5, whatever the locale */

/* A time as a bare number of the style's fixed unit, and that unit's name. */
struct shown show_in_unit(const struct style *style, double ns);
const char *style_unit(const struct style *style);
