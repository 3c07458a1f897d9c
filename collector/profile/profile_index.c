/* Finds a profile's records by their identity, and adds those that are new. */
#include "collector/profile/profile.h"
#include "lib/base/files.h"
#include "lib/base/hash.h"
#include "lib/base/map.h"

#include <string.h>

/* Strings are interned, so every identity is a few words. */
struct key {
    uint64_t words[4];
};

struct slot {
    uint32_t hash, record_plus_one;
};

/* Open addressing over an array of records. uthash needs records that never move, and its 56-byte
 * handle would triple a node. Records are entered at the next search, so a profile that is only
 * read never pays for this. */
struct lookup {
    struct slot *slots;
    size_t size, entered;
};

enum { MODULES, SITES, FUNCTIONS, NODES, CALLS, VALUES, NOTES, PATTERNS, COUNTERS, LOOKUP_COUNT };

struct profile_index {
    struct map strings; /* by hash; of two with one hash, the later is under the next free key */
    struct lookup lookups[LOOKUP_COUNT];
};

static struct profile_index *index_of(struct profile *profile) {
    if (!profile->index)
        profile->index = mem_zeroed(1, sizeof *profile->index);
    return profile->index;
}

void profile_index_free(struct profile_index *index) {
    if (!index)
        return;
    for (size_t i = 0; index->strings.table && i <= index->strings.table->mask; i++)
        mem_free((void *)(uintptr_t)index->strings.table->entries[i].value);
    map_free(&index->strings);
    for (size_t i = 0; i < LOOKUP_COUNT; i++)
        mem_free(index->lookups[i].slots);
    mem_free(index);
}

void profile_reindex(struct profile *profile) {
    for (size_t i = FUNCTIONS; profile->index && i <= VALUES; i++) {
        mem_free(profile->index->lookups[i].slots);
        profile->index->lookups[i] = (struct lookup){0};
    }
}

const char *profile_string(struct profile *profile, const char *text) {
    static const char empty[] = "";
    if (!text || !*text)
        return empty;
    struct map *strings = &index_of(profile)->strings;
    uint64_t key = hash_text(text, 0);
    for (const char *known; (known = map_get_pointer(strings, key)); key++)
        if (!strcmp(known, text))
            return known;
    char *copy = mem_string(text);
    map_put(strings, key, (uintptr_t)copy);
    return copy;
}

static uint32_t hash_of(struct key key) {
    return (uint32_t)XXH3_64bits(&key, sizeof key);
}

static void enter(struct lookup *lookup, struct slot slot) {
    size_t at = slot.hash;
    while (lookup->slots[at &= lookup->size - 1].record_plus_one)
        at++;
    lookup->slots[at] = slot;
}

static void grow(struct lookup *lookup, size_t records) {
    struct lookup larger = {.size = 16, .entered = lookup->entered};
    while (larger.size <= 2 * records)
        larger.size *= 2;
    larger.slots = mem_zeroed(larger.size, sizeof *larger.slots);
    for (size_t i = 0; i < lookup->size; i++)
        if (lookup->slots[i].record_plus_one)
            enter(&larger, lookup->slots[i]);
    mem_free(lookup->slots);
    *lookup = larger;
}

/* Returns the index of the record that has the identity of `wanted`, or else `count`. Inlined, so
 * that `key_of` is too. */
__attribute__((always_inline)) static inline uint32_t
find(struct lookup *lookup, const char *records, size_t count, size_t size,
     struct key (*key_of)(const void *), const void *wanted) {
    if (lookup->size <= 2 * count)
        grow(lookup, count);
    while (lookup->entered < count) {
        uint32_t hash = hash_of(key_of(records + lookup->entered++ * size));
        enter(lookup, (struct slot){hash, (uint32_t)lookup->entered});
    }
    struct key key = key_of(wanted);
    uint32_t hash = hash_of(key);
    for (size_t at = hash;; at++) {
        struct slot slot = lookup->slots[at & (lookup->size - 1)];
        if (!slot.record_plus_one)
            return (uint32_t)count;
        if (slot.hash != hash)
            continue;
        struct key found = key_of(records + (slot.record_plus_one - 1) * size);
        if (!memcmp(&found, &key, sizeof key))
            return slot.record_plus_one - 1;
    }
}

#define FIND_OR_ADD(which, array, key_of, record)                                                  \
    ({                                                                                             \
        uint32_t found = find(&index_of(profile)->lookups[which], (const char *)(array).items,     \
                              (array).count, sizeof(record), key_of, &(record));                   \
        if (found == (array).count)                                                                \
            ARRAY_PUSH(array, record);                                                             \
        found;                                                                                     \
    })

/* Modules with the same build id and file name are one, whatever their folders. */
static struct key module_key(const void *record) {
    const struct module *module = record;
    const char *name = *module->build_id ? path_name(module->path) : module->path;
    return (struct key){{(uintptr_t)module->build_id, hash_text(name, 0)}};
}

uint32_t profile_module(struct profile *profile, const char *path, const char *build_id) {
    struct module module = {profile_string(profile, path), profile_string(profile, build_id)};
    return FIND_OR_ADD(MODULES, profile->modules, module_key, module);
}

static struct key site_key(const void *record) {
    const struct site *site = record;
    return (struct key){{site->module, site->offset, site->inlined}};
}

uint32_t profile_site(struct profile *profile, uint32_t module, uint64_t offset, bool inlined) {
    struct site site = {module, offset, inlined, .function = "", .file = ""};
    return FIND_OR_ADD(SITES, profile->sites, site_key, site);
}

static struct key function_key(const void *record) {
    const struct function *function = record;
    uint64_t mark_kind = kind_family(function->kind);
    return (struct key){{mark_kind << 32 | function->module, function->offset,
                         (uintptr_t)function->symbol, (uintptr_t)function->phase}};
}

uint32_t profile_function(struct profile *profile, const struct function *key) {
    struct function function = {.symbol = profile_string(profile, key->symbol),
                                .module = key->module,
                                .offset = key->offset,
                                .kind = key->kind,
                                .phase = profile_string(profile, key->phase)};
    return FIND_OR_ADD(FUNCTIONS, profile->functions, function_key, function);
}

static struct key node_key(const void *record) {
    const struct node *node = record;
    return (struct key){{node->parent, node->function}};
}

uint32_t profile_node(struct profile *profile, uint32_t parent, uint32_t function) {
    struct node node = {.parent = parent, .function = function};
    return FIND_OR_ADD(NODES, profile->nodes, node_key, node);
}

static struct key call_key(const void *record) {
    const struct call *call = record;
    return (struct key){{call->caller, call->callee, call->site}};
}

uint32_t profile_call(struct profile *profile, uint32_t caller, uint32_t callee, uint32_t site) {
    struct call call = {.caller = caller, .callee = callee, .site = site};
    return FIND_OR_ADD(CALLS, profile->calls, call_key, call);
}

static struct key value_key(const void *record) {
    const struct value *value = record;
    return (struct key){{value->function, (uintptr_t)value->key, (uintptr_t)value->text}};
}

struct value *profile_value(struct profile *profile, uint32_t function, const char *key,
                            const char *text) {
    struct value value = {.function = function,
                          .key = profile_string(profile, key),
                          .text = profile_string(profile, text)};
    uint32_t index = FIND_OR_ADD(VALUES, profile->values, value_key, value);
    return &profile->values.items[index];
}

static struct key note_key(const void *record) {
    const struct note *note = record;
    return (struct key){{(uintptr_t)note->text}};
}

void profile_note(struct profile *profile, const char *text, uint64_t count) {
    if (!count)
        return;
    struct note note = {.text = profile_string(profile, text)};
    uint32_t index = FIND_OR_ADD(NOTES, profile->notes, note_key, note);
    profile->notes.items[index].count += count;
}

static struct key counter_key(const void *record) {
    const struct counter *counter = record;
    return (struct key){{(uintptr_t)counter->name, (uintptr_t)counter->phase}};
}

struct counter *profile_counter(struct profile *profile, const char *name, const char *phase) {
    struct counter counter = {.name = profile_string(profile, name),
                              .phase = profile_string(profile, phase)};
    uint32_t index = FIND_OR_ADD(COUNTERS, profile->counters, counter_key, counter);
    return &profile->counters.items[index];
}

static struct key pattern_key(const void *record) {
    const struct pattern_use *use = record;
    return (struct key){{(uintptr_t)use->setting, (uintptr_t)use->pattern}};
}

void profile_pattern(struct profile *profile, const char *setting, const char *pattern,
                     bool matched) {
    struct pattern_use use = {.setting = profile_string(profile, setting),
                              .pattern = profile_string(profile, pattern)};
    uint32_t index = FIND_OR_ADD(PATTERNS, profile->patterns, pattern_key, use);
    profile->patterns.items[index].matched |= matched;
}
