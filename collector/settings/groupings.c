#include "collector/settings/groupings.h"

#include "lib/base/hash.h"
#include "lib/base/strings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#define DIGITS "0123456789"
#define LOCATED_START "{located:"

static const char *const as_names[AS_UNSAID] = {"int", "long", "size", "address", "text"};

uint64_t function_identity(const char *build_id, uint64_t offset) {
    return hash_text(build_id, offset);
}

static bool looks_like_argument(const char *name) {
    return starts_with(name, "arg") && name[3] && !name[3 + strspn(name + 3, DIGITS)];
}

bool key_is_fixed(const char *name, struct value_key *key) {
    if (looks_like_argument(name))
        *key = (struct value_key){.source = FROM_ARGUMENT, .word = (uint8_t)(name[3] - '1')};
    else if (!strcmp(name, "result") || !strcmp(name, "errno"))
        *key = (struct value_key){.source = *name == 'r' ? FROM_RESULT : FROM_ERRNO};
    else
        return false;
    return true;
}

static bool is_identifier(const char *name) {
    for (const char *at = name; *at; at++)
        if (!(*at & 0x80) && !strchr("_$" DIGITS, *at) && (unsigned)((*at | ' ') - 'a') > 'z' - 'a')
            return false;
    return !strspn(name, DIGITS);
}

/* Reads KEY/AS, which it changes. Returns what is wrong with it, or NULL. */
static const char *read_key(struct grouping *grouping, char *rest) {
    if (!*rest)
        return "KEY is missing after the =";
    const char *key = grouping->key = strsep(&rest, "/");
    for (enum value_as as = 0; rest && as < AS_UNSAID; as++)
        grouping->as = strcmp(rest, as_names[as]) ? grouping->as : as;
    if (rest && grouping->as == AS_UNSAID)
        return "AS is int, long, size, address or text";
    if (!is_identifier(key))
        return "KEY is arg1 to arg6, a parameter's name, result or errno";
    if (looks_like_argument(key) && (key[4] || key[3] < '1' || key[3] > '0' + MOST_ARGUMENT))
        return "arguments go from arg1 to arg6; a later one needs its name, and debug information";
    if (!strcmp(key, "errno") && (grouping->as == AS_SIZE || grouping->as == AS_TEXT))
        return "with errno, AS is the type of the result: int, long or address";
    return NULL;
}

static uint8_t next_number(char **rest, uint8_t most) {
    unsigned long number = *rest ? strtoul(strsep(rest, ":"), NULL, 10) : 0;
    return (uint8_t)MIN(number, most);
}

static void read_located(struct grouping *grouping, char *list) {
    for (char *item; (item = strsep(&list, ";}")) && strchr(item, ':');) {
        struct located_key located = {.function = strtoull(strsep(&item, ":"), NULL, 16)};
        struct value_key *key = &located.named.key;
        located.named.name = strsep(&item, ":");
        key->source = next_number(&item, FROM_ERRNO);
        key->form = next_number(&item, FORM_COUNT - 1);
        key->word = next_number(&item, MOST_WORDS - 1);
        key->bits = next_number(&item, 64);
        key->is_signed = next_number(&item, true);
        ARRAY_PUSH(grouping->located, located);
    }
}

void groupings_spell(const struct groupings *groupings, struct buffer *out) {
    ARRAY_EACH (grouping, groupings->list) {
        buffer_printf(out, "%s%s%s", grouping == groupings->list.items ? "" : ",", grouping->text,
                      grouping->located.count ? LOCATED_START : "");
        ARRAY_EACH (located, grouping->located) {
            const struct value_key *key = &located->named.key;
            buffer_printf(out, "%" PRIx64 ":%s:%u:%u:%u:%u:%u;", located->function,
                          located->named.name, key->source, key->form, key->word, key->bits,
                          key->is_signed);
        }
        buffer_add_text(out, grouping->located.count ? "}" : "");
    }
}

/* The last = begins the key, unless it ends the name of an operator. */
static char *cut_key(char *text) {
    char *equals = strrchr(text, '=');
    if (!equals || (!equals[1] && strstr(text, "operator")))
        return NULL;
    *equals = 0;
    return equals + 1;
}

static void grouping_free(struct grouping *grouping) {
    patterns_free(&grouping->function);
    mem_free(grouping->located.items);
    mem_free((char *)grouping->text);
}

/* One block holds the text, and after it a copy that is cut into the parts. */
static bool add_one(void *context, const char *item, size_t length, struct buffer *error) {
    struct groupings *groupings = context;
    char *text = memcpy(mem_zeroed(2, length + 1), item, length);
    char *parts = memcpy(text + length + 1, item, length), *located = strstr(parts, LOCATED_START);
    struct grouping grouping = {.text = text, .key = "", .as = AS_UNSAID};
    if (located) {
        *located = text[located - parts] = 0;
        read_located(&grouping, located + strlen(LOCATED_START));
    }
    char *key = cut_key(parts);
    const char *fault = !*parts ? "FUNCTION is missing" : key ? read_key(&grouping, key) : NULL;
    if (fault && !error->size)
        buffer_printf(error, "'%s': %s", text, fault);
    bool good = !fault && patterns_add_one(&grouping.function, parts, strlen(parts), error);
    if (good)
        ARRAY_PUSH(groupings->list, grouping);
    else
        grouping_free(&grouping);
    return good;
}

bool groupings_add(struct groupings *groupings, const char *text, struct buffer *error) {
    return patterns_each_item(text, add_one, groupings, error);
}

bool groupings_all_matched(const struct groupings *groupings) {
    ARRAY_EACH (grouping, groupings->list)
        if (!patterns_all_matched(&grouping->function))
            return false;
    return true;
}

void groupings_free(struct groupings *groupings) {
    ARRAY_EACH (grouping, groupings->list)
        grouping_free(grouping);
    mem_free(groupings->list.items);
    *groupings = (struct groupings){0};
}

bool grouping_matches(struct grouping *grouping, const struct defined_function *function) {
    struct patterns *patterns = &grouping->function;
    const char *module = function->module;
    char plain[LIBC_NAME_SIZE];
    bool is_hidden =
        !function->is_exported && !function->is_program && !strchr(patterns->list.items->text, '@');
    return (is_hidden ? patterns_spell_out : patterns_match_in)(
               patterns, function->symbol, module, function->is_program, function->elf) ||
           patterns_match_address(patterns, function->offset, module) ||
           (function->is_exported && libc_plain_name(function->symbol, plain) &&
            libc_function_named(plain) && patterns_match(patterns, plain, module, false));
}

static bool key_from_table(const char *name, const struct libc_function *libc,
                           struct named_key *named) {
    struct value_key *key = &named->key;
    named->name = *name || !libc ? name : libc->usual_key ? libc->usual_key : "errno";
    if (strchr(named->name, '*'))
        *key = (struct value_key){.word = (uint8_t)(named->name[3] - '1'), .times_next = true};
    else if (!key_is_fixed(named->name, key))
        return false;
    if (libc)
        libc_describe(libc, key->source == FROM_ARGUMENT ? key->word + 1 : 0, key);
    key->failure = libc ? libc->failure : FAILS_UNSEEN;
    return true;
}

/* SQLite runs a statement in other calls than the one that is given its text. */
static bool key_of_statement(const char *name, const char *symbol, struct named_key *named) {
    if (strcmp(symbol, "sqlite3_step") != 0 || (*name && strcmp(name, "sql") != 0))
        return false;
    *named = (struct named_key){"sql", {.form = FORM_TEXT, .bits = 64}, "sqlite3_sql"};
    return true;
}

/* A type that is known to be narrower keeps its width, since the rest of its word is arbitrary. */
static void read_as(struct value_key *key, enum value_as as) {
    uint8_t bits = as == AS_INT ? 32 : 64;
    if (!key->bits || key->bits >= bits) {
        key->bits = bits;
        key->is_signed |= as <= AS_LONG;
    }
    key->form = as == AS_SIZE      ? FORM_SIZE
                : as == AS_ADDRESS ? FORM_ADDRESS
                : as == AS_TEXT    ? FORM_TEXT
                                   : FORM_NUMBER;
}

static void read_errno(struct value_key *key) {
    if (!key->failure)
        key->failure = key->form >= FORM_ADDRESS ? FAILS_WITH_NULL
                       : key->bits == 64         ? FAILS_WITH_LONG
                                                 : FAILS_WITH_INT;
    key->form = FORM_NUMBER;
    key->bits = 32;
}

bool grouping_key(const struct grouping *grouping, const char *symbol, uint64_t identity,
                  struct named_key *named) {
    *named = (struct named_key){0};
    if (key_of_statement(grouping->key, symbol, named))
        return true;
    const struct located_key *found = NULL;
    ARRAY_EACH (located, grouping->located)
        found = located->function == identity ? located : found;
    if (found)
        *named = found->named;
    if (found ? !named->key.bits
              : !key_from_table(grouping->key, libc_function_named(symbol), named))
        return false;
    if (grouping->as != AS_UNSAID)
        read_as(&named->key, grouping->as);
    if (named->key.source == FROM_ERRNO)
        read_errno(&named->key);
    return true;
}
