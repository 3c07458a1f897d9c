#include "lib/text/short_names.h"

#include "lib/base/memory.h"
#include "lib/base/strings.h"
#include "lib/text/shorten.h"

#include <ctype.h>
#include <sys/param.h>

typedef struct short_name *entry;

/* Each is tried on the labels that the one before has left alike. */
enum remedy { INNER_WORDS, FIRST_WORDS, NUMBERS };

static int by_label_and_name(const void *left, const void *right, void *unused) {
    (void)unused;
    const struct short_name *one = *(const entry *)left, *other = *(const entry *)right;
    return strcmp(short_name_text(one), short_name_text(other)) ?: strcmp(one->name, other->name);
}

static size_t common_length(const char *one, const char *other) {
    size_t length = 0;
    while (one[length] && one[length] == other[length])
        length++;
    return length;
}

/* A word may also be a place, such as src/util.c:12 or app+0x1f0. */
static bool is_in_word(const char *at) {
    return isalnum((unsigned char)*at) || *at & 0x80 || (*at && strchr("_./+-#&*", *at)) ||
           (*at == ':' && isdigit((unsigned char)at[1]));
}

static const char *end_of_word(const char *at) {
    while (is_in_word(at))
        at++;
    return at;
}

/* Appends the word at or after `at`, in at most `room` bytes. There is none at a closing bracket.
 */
static void add_word(struct buffer *hint, const char *name, const char *at, size_t room,
                     enum remedy remedy) {
    const char *start = at;
    while (start > name && is_in_word(start - 1))
        start--;
    start += strspn(start, " ,<([");
    const char *end = end_of_word(start);
    while (remedy == INNER_WORDS && starts_with(end, "::") && is_in_word(end + 2))
        end = end_of_word(start = end + 2);
    if ((size_t)(end - start) > room && at > start)
        start = MIN(at, end - room);
    end = MIN(end, start + room);
    while (start < end && (*start & 0xc0) == 0x80)
        start++;
    while (end > start && (*end & 0xc0) == 0x80)
        end--;
    buffer_add_text(hint, hint->size && end > start ? ", " : "");
    buffer_add(hint, start, (size_t)(end - start));
}

static void relabel(struct short_name *name, const char *before, const char *hint,
                    const char *after) {
    size_t taken = strlen(before) + text_columns(hint) + strlen(after);
    if (!*hint || taken >= name->columns || !name->label.size)
        return;
    buffer_clear(&name->label);
    shorten_name(&name->label, name->name, name->columns - taken);
    buffer_printf(&name->label, "%s%s%s", before, hint, after);
}

/* Of sorted names, each gets the word where all begin to differ, and that where it leaves its
 * nearest neighbour. */
static void add_hints(entry *alike, size_t count, enum remedy remedy) {
    size_t common = common_length(alike[0]->name, alike[count - 1]->name);
    struct buffer hint = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        const char *name = alike[first]->name;
        while (end < count && !strcmp(alike[end]->name, name))
            end++;
        size_t own = MAX(first ? common_length(name, alike[first - 1]->name) : 0,
                         end < count ? common_length(name, alike[end]->name) : 0);
        size_t type_end = common, room = alike[first]->columns * 2 / 5;
        while (is_in_word(name + type_end) || name[type_end] == ':')
            type_end++;
        buffer_clear(&hint);
        if (own > type_end) {
            room = room * 2 / 3;
            add_word(&hint, name, name + common, room, remedy);
        }
        add_word(&hint, name, name + own, room, remedy);
        for (size_t i = first; i < end; i++)
            relabel(alike[i], " [", buffer_text(&hint), "]");
    }
    buffer_free(&hint);
}

static void add_numbers(entry *alike, size_t count, size_t *last_number) {
    struct buffer number = {0};
    for (size_t i = 0; i < count; i++) {
        *last_number += !i || strcmp(alike[i]->name, alike[i - 1]->name) != 0;
        buffer_clear(&number);
        buffer_printf(&number, "%zu", *last_number);
        relabel(alike[i], " #", number.bytes, "");
    }
    buffer_free(&number);
}

/* Returns whether any were alike. */
static bool tell_apart(entry *sorted, size_t count, enum remedy remedy) {
    bool any = false;
    size_t last_number = 0;
    mem_sort(sorted, count, sizeof(entry), by_label_and_name, NULL);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !strcmp(short_name_text(sorted[end]), short_name_text(sorted[first])))
            end++;
        if (!strcmp(sorted[first]->name, sorted[end - 1]->name))
            continue;
        if (remedy == NUMBERS)
            add_numbers(sorted + first, end - first, &last_number);
        else
            add_hints(sorted + first, end - first, remedy);
        any = true;
    }
    return any;
}

void shorten_names(struct short_name *names, size_t count) {
    ARRAY(entry) sorted = {0};
    bool any = false;
    for (struct short_name *name = names; count && name < names + count; name++) {
        if (text_columns(name->name) > name->columns)
            shorten_name(&name->label, name->name, name->columns);
        any |= name->label.size > 0;
        ARRAY_PUSH(sorted, name);
    }
    for (enum remedy remedy = INNER_WORDS; any && remedy <= NUMBERS; remedy++)
        any = tell_apart(sorted.items, sorted.count, remedy);
    mem_free(sorted.items);
}
