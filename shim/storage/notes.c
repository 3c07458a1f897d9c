#include "shim/storage/notes.h"

#include "lib/base/hash.h"
#include "lib/base/map.h"
#include "shim/storage/records.h"

enum { MOST_NOTES = 200 };

static struct notes {
    uint32_t generation;
    struct map by_text;
    size_t count;
} notes;

static uint64_t *count_note(const char *text) {
    struct tables_header *tables = wiped.tables;
    uint64_t key = hash_text(text, 0);
    table_ref ref = (table_ref)map_get(&notes.by_text, key);
    if (!ref) {
        struct note_entry entry = {.text = string_ref(text)};
        ref = entry.text ? record_ref(&entry, sizeof entry) : 0;
        if (!ref)
            return NULL;
        list_prepend(&tables->notes, ref, &((struct note_entry *)table_at(tables, ref))->next);
        map_put(&notes.by_text, key, ref);
        notes.count++;
    }
    uint64_t *count = &((struct note_entry *)table_at(tables, ref))->count;
    __atomic_add_fetch(count, 1, __ATOMIC_RELAXED);
    return count;
}

uint64_t *note_text(const char *text) {
    if (!wiped.tables)
        return NULL;
    if (notes.generation != tables_generation)
        notes = (struct notes){.generation = tables_generation};
    bool fits = notes.count < MOST_NOTES || map_get(&notes.by_text, hash_text(text, 0));
    return count_note(fits ? text : "further notes are not kept");
}

void note(const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    note_text(buffer_text(&text));
    buffer_free(&text);
}

/* Only changes are recorded, so a forked child need not repeat what its parent has. */
static void record_pattern(const char *variable, const char *text, bool matched) {
    enum { UNMATCHED = 1, MATCHED };
    static struct map recorded;
    struct tables_header *tables = wiped.tables;
    uint64_t state = matched ? MATCHED : UNMATCHED;
    if (map_get(&recorded, (uintptr_t)text) == state)
        return;
    struct pattern_entry entry = {0, string_ref(variable), string_ref(text), matched};
    table_ref ref = entry.setting && entry.pattern ? record_ref(&entry, sizeof entry) : 0;
    if (!ref)
        return;
    list_prepend(&tables->patterns, ref, &((struct pattern_entry *)table_at(tables, ref))->next);
    map_put(&recorded, (uintptr_t)text, state);
}

static struct settings *watched;

void notes_watch_patterns(struct settings *settings) {
    watched = settings;
}

void notes_record_patterns(void) {
    for (size_t i = 0; wiped.tables && i < SETTING_COUNT; i++) {
        const struct patterns *patterns = settings_patterns(watched, &setting_table[i]);
        if (patterns)
            ARRAY_EACH (pattern, patterns->list)
                record_pattern(setting_table[i].variable, pattern->text, pattern->matched);
    }
    for (size_t i = 0; wiped.tables && i < watched->by.list.count; i++) {
        const struct grouping *grouping = &watched->by.list.items[i];
        const struct pattern *function = grouping->function.list.items;
        record_pattern(BY_VARIABLE, function->text, function->matched);
        record_pattern(BY_AS_WRITTEN, grouping->text, true);
    }
}
