#include "lib/text/style.h"

#include "lib/base/memory.h"
#include "lib/text/escape.h"
#include "lib/text/shorten.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

enum { USUAL_WIDTH = 80, NARROWEST = 20, WIDEST = 10000 };

const char *const format_names[FORMAT_COUNT] = {"text", "csv", "json", "markdown"};
const char *const unit_names[UNIT_COUNT] = {"auto", "ns", "us", "ms", "s", "cycles"};

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

static bool locale_has_utf8(void) {
    const char *locale = variable("LC_ALL");
    if (!*locale)
        locale = variable("LC_CTYPE");
    if (!*locale)
        locale = variable("LANG");
    return strcasestr(locale, "UTF-8") || strcasestr(locale, "UTF8");
}

struct style style_for(int fd) {
    struct winsize window = {0};
    bool terminal = fd >= 0 && !ioctl(fd, TIOCGWINSZ, &window);
    unsigned long width = fd >= 0 ? strtoul(variable("COLUMNS"), NULL, 10) : 0;
    if (terminal && !width)
        width = window.ws_col ? window.ws_col : USUAL_WIDTH;
    if (width && width < NARROWEST)
        width = NARROWEST;
    return (struct style){
        .width = width < WIDEST ? (unsigned)width : WIDEST,
        .colour = terminal && !*variable("NO_COLOR") && strcmp(variable("TERM"), "dumb") != 0,
        .unicode = locale_has_utf8(),
        .most_columns = USUAL_COLUMNS,
    };
}

void style_begin(struct buffer *out, const struct style *style, enum tone tone) {
    static const char *const codes[] = {
        [TONE_STRONG] = "\033[1m", [TONE_FAINT] = "\033[2m",    [TONE_ACCENT] = "\033[36m",
        [TONE_GOOD] = "\033[32m",  [TONE_WARNING] = "\033[33m", [TONE_BAD] = "\033[31m",
    };
    if (style->colour && tone != TONE_PLAIN)
        buffer_add_text(out, codes[tone]);
}

void style_end(struct buffer *out, const struct style *style, enum tone tone) {
    if (style->colour && tone != TONE_PLAIN)
        buffer_add_text(out, "\033[0m");
}

void style_paragraph(struct buffer *out, const struct style *style, enum tone tone,
                     const char *format, ...) {
    struct buffer raw = {0}, safe = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&raw, format, arguments);
    va_end(arguments);
    (style->format == FORMAT_MARKDOWN ? escape_markdown : escape_terminal)(&safe,
                                                                           buffer_text(&raw));
    style_begin(out, style, tone);
    wrap_text(out, buffer_text(&safe), style->width, 2);
    buffer_truncate(out, out->size - 1);
    style_end(out, style, tone);
    buffer_add_text(out, "\n");
    buffer_free(&raw);
    buffer_free(&safe);
}

/* printf would take the program's decimal comma, and most of the time of a million-row view. */
static struct shown fixed_point(double number, unsigned places, bool grouped, const char *suffix) {
    static const double scales[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
    struct shown shown = {"-"};
    if (isnan(number))
        return shown;
    double size = number < 0 ? -number : number;
    if (places >= COUNT_OF(scales))
        places = COUNT_OF(scales) - 1;
    while (places && size * scales[places] >= 0x1p53)
        places--;
    double scaled = size * scales[places] + (size < 0x1p52 ? 0.5 : 0);
    uint64_t digits = scaled < 0x1p64 ? (uint64_t)scaled : UINT64_MAX;
    bool negative = number < 0 && digits;

    char text[32], *end = text + sizeof text, *start = end;
    for (unsigned i = 0; i < places; i++, digits /= 10)
        *--start = (char)('0' + digits % 10);
    if (places)
        *--start = '.';
    for (unsigned in_group = 0; digits || !in_group; in_group++, digits /= 10) {
        if (grouped && in_group == 3) {
            *--start = ',';
            in_group = 0;
        }
        *--start = (char)('0' + digits % 10);
    }
    if (negative)
        *--start = '-';
    memcpy(mempcpy(shown.text, start, (size_t)(end - start)), suffix, strlen(suffix) + 1);
    return shown;
}

static struct shown three_digits(double number, const char *suffix) {
    double size = number < 0 ? -number : number;
    return fixed_point(number, size < 9.995 ? 2 : size < 99.95 ? 1 : 0, true, suffix);
}

struct shown show_count(double count) {
    return fixed_point(count, 0, true, "");
}

struct shown show_decimal(double number, unsigned most_places) {
    bool is_whole = number > -0x1p53 && number < 0x1p53 && number == (double)(int64_t)number;
    struct shown shown = fixed_point(number, is_whole ? 0 : most_places, false, "");
    char *point = is_whole ? NULL : strchr(shown.text, '.');
    if (point) {
        char *last = strchr(point, 0) - 1;
        while (*last == '0')
            last--;
        last[last != point] = 0;
    }
    return shown;
}

struct shown show_offset(double ns) {
    struct shown shown = show_decimal(ns / 1e9, 3);
    memcpy(shown.text + strnlen(shown.text, sizeof shown.text - sizeof "s"), "s", sizeof "s");
    return shown;
}

struct shown show_share(double fraction) {
    return fixed_point(100 * fraction, 1, true, "%");
}

struct shown show_size(double kb) {
    if (!(kb >= 1000))
        return fixed_point(kb, 0, true, " KiB");
    return kb < 1000 * 1024 ? three_digits(kb / 1024, " MiB") : three_digits(kb / 0x1p20, " GiB");
}

const char *style_unit(const struct style *style) {
    if (style->format == FORMAT_JSON || style->unit == UNIT_AUTO)
        return unit_names[UNIT_NS];
    return unit_names[style->unit];
}

struct shown show_in_unit(const struct style *style, double ns) {
    static const struct {
        double ns;
        unsigned places_for_people, places_for_programs;
    } units[UNIT_COUNT] = {{1, 0, 3}, {1, 0, 3}, {1e3, 3, 6}, {1e6, 3, 9}, {1e9, 6, 9}, {1, 0, 3}};
    enum unit unit = style->format == FORMAT_JSON ? UNIT_NS : style->unit;
    double number = unit == UNIT_CYCLES ? ns * style->cycles_per_ns : ns / units[unit].ns;
    if (style->format == FORMAT_CSV || style->format == FORMAT_JSON)
        return show_decimal(number, units[unit].places_for_programs);
    return fixed_point(number, units[unit].places_for_people, true, "");
}

struct shown show_time(const struct style *style, double ns) {
    double size = ns < 0 ? -ns : ns;
    if (style->unit != UNIT_AUTO && !isnan(ns)) {
        struct shown shown = show_in_unit(style, ns);
        stpcpy(stpcpy(strchr(shown.text, 0), " "), style_unit(style));
        return shown;
    }
    if (size < 999.5)
        return fixed_point(ns, 0, true, " ns");
    if (size < 999.5e3)
        return three_digits(ns / 1e3, style_pick(style, " µs", " us"));
    return size < 999.5e6 ? three_digits(ns / 1e6, " ms") : three_digits(ns / 1e9, " s");
}
