/* Matching. Exact names are found by hashing, so thousands of them cost no more than one. */
#include "collector/settings/patterns.h"

#include "lib/base/files.h"
#include "lib/base/hash.h"
#include "lib/base/strings.h"
#include "lib/text/source_names.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>

/* The modules that a pattern applies to. Patterns with the same MODULE share one. */
struct scope {
    char *module; /* a glob, or NULL for any */
    bool program_only;
    struct buffer latest; /* the module that the glob was last tried on */
    bool holds_latest;
};

struct rule {
    size_t pattern, scope;
    char *name;
    size_t plain_length; /* of a glob: how much of it comes before any special character */
    struct buffer clue;  /* see demangle.h */
    struct rule *same_name, *older;
    UT_hash_handle hh;
};

struct pattern_index {
    ARRAY(struct scope) scopes;
    struct rule *exact, *globs; /* lists, through `older` */
    struct rule *by_name;
    struct rule *addresses; /* a list too */
    struct buffer demangled;
    size_t leading_matched; /* the patterns before this index are known to have matched */
};

struct candidate {
    const char *module;
    bool is_program;
    bool skips_globs;
};

/* fnmatch allocates only in a multibyte locale, and the library calls it in the C locale. */
static bool glob_matches(const char *glob, const char *text) {
    return (glob[0] == '*' && !glob[1]) || !fnmatch(glob, text, 0);
}

/* libz.so.1.2 also goes by libz.so.1, libz.so and libz. */
static bool module_matches(const char *glob, const char *module) {
    char name[NAME_MAX + 1];
    size_t length = strnlen(module, NAME_MAX);
    *(char *)mempcpy(name, module, length) = 0;
    const char *ending = strstr(name, ".so.");
    if (!ending && ends_with(name, ".so"))
        ending = name + length - strlen(".so");
    while (!glob_matches(glob, name)) {
        char *dot = strrchr(name, '.');
        if (!ending || !dot || dot < ending)
            return false;
        *dot = 0;
    }
    return true;
}

static bool scope_holds(struct scope *scope, const struct candidate *candidate) {
    if (!scope->module)
        return candidate->is_program || !scope->program_only;
    if (!scope->latest.size || strcmp(scope->latest.bytes, candidate->module) != 0) {
        buffer_clear(&scope->latest);
        scope->holds_latest = module_matches(scope->module, candidate->module);
        buffer_add_text(&scope->latest, candidate->module);
    }
    return scope->holds_latest;
}

static size_t find_scope(struct pattern_index *index, const char *module, bool program_only) {
    ARRAY_EACH (scope, index->scopes)
        if (module ? scope->module && !strcmp(scope->module, module)
                   : !scope->module && scope->program_only == program_only)
            return scope - index->scopes.items;
    ARRAY_PUSH(index->scopes, (struct scope){.module = module ? mem_string(module) : NULL,
                                             .program_only = program_only});
    return index->scopes.count - 1;
}

static struct rule *new_rule(struct rule **list, struct rule like, const char *name) {
    struct rule *rule = mem_copy(&like, sizeof like);
    rule->name = mem_string(name);
    demangle_find_clue(&rule->clue, name, strcspn(name, "["));
    rule->older = *list;
    return *list = rule;
}

static void add_exact(struct pattern_index *index, struct rule like, const char *name) {
    struct rule *rule = new_rule(&index->exact, like, name), *first;
    HASH_FIND_STR(index->by_name, name, first);
    if (first) {
        rule->same_name = first->same_name;
        first->same_name = rule;
    } else {
        HASH_ADD_KEYPTR(hh, index->by_name, rule->name, strlen(name), rule);
    }
}

static void add_glob(struct pattern_index *index, struct rule like, const char *glob) {
    like.plain_length = strcspn(glob, "*?[\\");
    new_rule(&index->globs, like, glob);
}

/* Spells NAME both as a glob and as an exact name, and returns whether it has a wildcard. The
 * brackets of operator[], of an ABI tag and of -[Class method] are not one. */
static bool spell_name(const char *name, size_t length, struct buffer *glob, struct buffer *exact) {
    bool wildcard = false;
    for (const char *at = name, *end = name + length; at < end; at++) {
        bool escaped = *at == '\\' && at + 1 < end;
        at += escaped;
        bool opens_method = at == name + 1 && *at == '[' && strchr("+-", *name);
        if (*at == '\\' || starts_with(at, "[]") || starts_with(at, "[abi:") || opens_method)
            escaped = true;
        if (escaped)
            buffer_add_text(glob, "\\");
        else if (strchr("*?[", *at))
            wildcard = true;
        buffer_add(glob, at, 1);
        buffer_add(exact, at, 1);
    }
    return wildcard;
}

static void add_rules(struct patterns *patterns, const char *name, size_t length,
                      const char *module) {
    struct pattern_index *index = patterns->index;
    struct buffer glob = {0}, exact = {0};
    bool wildcard = spell_name(name, length, &glob, &exact);
    struct rule like = {
        .pattern = patterns->list.count,
        .scope = find_scope(index, module, wildcard && patterns->wildcards_mean_program),
    };
    patterns->needs_files |= strpbrk(exact.bytes, "./[ ") != NULL;
    /* Brackets may be part of a name, as in Rust's <[u8]>::len. */
    if (!wildcard || strchr(exact.bytes, '['))
        add_exact(index, like, exact.bytes);
    if (wildcard)
        add_glob(index, like, glob.bytes);
    buffer_free(&glob);
    buffer_free(&exact);
}

/* If the pattern is MODULE+0xOFFSET, returns its plus sign. */
static const char *offset_in(const char *text) {
    const char *plus = strrchr(text, '+');
    if (!plus || plus == text || !starts_with(plus, "+0x") || strchr(text, '@'))
        return NULL;
    const char *digits = plus + strlen("+0x");
    return *digits && !digits[strspn(digits, "0123456789abcdefABCDEF")] ? plus : NULL;
}

static void add_address(struct patterns *patterns, struct pattern *pattern, const char *plus) {
    struct buffer module = {0};
    buffer_add(&module, pattern->text, plus - pattern->text);
    struct rule like = {
        .pattern = patterns->list.count,
        .scope = find_scope(patterns->index, path_name(buffer_text(&module)), false),
    };
    new_rule(&patterns->index->addresses, like, "");
    pattern->is_address = true;
    pattern->offset = strtoull(plus + 1, NULL, 16);
    buffer_free(&module);
}

bool patterns_add_one(struct patterns *patterns, const char *text, size_t length,
                      struct buffer *error) {
    char *copy = mem_zeroed(length + 1, 1);
    memcpy(copy, text, length);
    size_t name_length = strcspn(copy, "@");
    const char *module = copy[name_length] ? path_name(copy + name_length + 1) : NULL;
    if (!name_length || (module && !*module)) {
        if (!error->size)
            buffer_printf(error, "'%s' is not NAME or NAME@MODULE", copy);
        mem_free(copy);
        return false;
    }
    if (!patterns->index)
        patterns->index = mem_zeroed(1, sizeof *patterns->index);
    struct pattern pattern = {.text = copy};
    const char *plus = offset_in(copy);
    if (plus)
        add_address(patterns, &pattern, plus);
    else
        add_rules(patterns, copy, name_length, module);
    ARRAY_PUSH(patterns->list, pattern);
    return true;
}

static bool apply(struct patterns *patterns, const struct rule *rule,
                  const struct candidate *candidate) {
    if (!scope_holds(&patterns->index->scopes.items[rule->scope], candidate))
        return false;
    patterns->list.items[rule->pattern].matched = true;
    return true;
}

/* Once a name has matched, only the patterns that have matched nothing yet are worth trying. */
static bool match_name(struct patterns *patterns, const char *name,
                       const struct candidate *candidate, bool matched) {
    struct rule *rule;
    HASH_FIND_STR(patterns->index->by_name, name, rule);
    for (; rule; rule = rule->same_name)
        matched |= apply(patterns, rule, candidate);
    for (rule = candidate->skips_globs ? NULL : patterns->index->globs; rule; rule = rule->older) {
        if (matched && patterns->list.items[rule->pattern].matched)
            continue;
        if (!strncmp(rule->name, name, rule->plain_length) && glob_matches(rule->name, name))
            matched |= apply(patterns, rule, candidate);
    }
    return matched;
}

static bool remove_abi_tags(char *name) {
    bool removed = false;
    for (char *end; (name = strstr(name, "[abi:")) && (end = strchr(name, ']')); removed = true)
        memmove(name, end + 1, strlen(end + 1) + 1);
    return removed;
}

bool patterns_all_matched(const struct patterns *patterns) {
    if (!patterns->index)
        return true;
    size_t *known = &patterns->index->leading_matched;
    while (*known < patterns->list.count && patterns->list.items[*known].matched)
        ++*known;
    return *known == patterns->list.count;
}

/* Whether the symbol's name could change the answer for a rule of the list. Past a few rules, it is
 * quicker to demangle than to find out. */
static bool name_may_matter(const struct patterns *patterns, const struct rule *rule,
                            const char *symbol, const struct candidate *candidate, bool matched) {
    enum { RULES_WORTH_ASKING = 32 };
    for (size_t asked = 0; rule && asked < RULES_WORTH_ASKING; rule = rule->older, asked++)
        if (!(matched && patterns->list.items[rule->pattern].matched) &&
            scope_holds(&patterns->index->scopes.items[rule->scope], candidate) &&
            demangle_may_have(symbol, buffer_text(&rule->clue)))
            return true;
    return rule && !(matched && patterns_all_matched(patterns));
}

static bool match_symbol(struct patterns *patterns, const char *symbol,
                         const struct candidate *candidate, struct elf_file *elf) {
    struct pattern_index *index = patterns->index;
    if (!index || (!index->exact && (candidate->skips_globs || !index->globs)))
        return false;
    bool matched = match_name(patterns, symbol, candidate, false);
    struct buffer *name = &index->demangled;
    buffer_clear(name);
    bool needs_name = name_may_matter(patterns, index->exact, symbol, candidate, matched) ||
                      (!candidate->skips_globs &&
                       name_may_matter(patterns, index->globs, symbol, candidate, matched));
    if (!needs_name || !source_name(name, symbol, patterns->needs_files ? elf : NULL, NAME_PLAIN) ||
        !name->size)
        return matched;
    matched = match_name(patterns, name->bytes, candidate, matched);
    if (name_string_types(name->bytes))
        matched = match_name(patterns, name->bytes, candidate, matched);
    if (remove_abi_tags(name->bytes))
        matched = match_name(patterns, name->bytes, candidate, matched);
    return matched;
}

bool patterns_match(struct patterns *patterns, const char *symbol, const char *module,
                    bool is_program) {
    return patterns_match_in(patterns, symbol, module, is_program, NULL);
}

bool patterns_match_in(struct patterns *patterns, const char *symbol, const char *module,
                       bool is_program, struct elf_file *elf) {
    return match_symbol(patterns, symbol, &(struct candidate){module, is_program, false}, elf);
}

bool patterns_spell_out(struct patterns *patterns, const char *symbol, const char *module,
                        bool is_program, struct elf_file *elf) {
    return match_symbol(patterns, symbol, &(struct candidate){module, is_program, true}, elf);
}

bool patterns_match_address(struct patterns *patterns, uint64_t offset, const char *module) {
    bool matched = false;
    for (struct rule *rule = patterns->index ? patterns->index->addresses : NULL; rule;
         rule = rule->older)
        if (patterns->list.items[rule->pattern].offset == offset)
            matched |= apply(patterns, rule, &(struct candidate){.module = module});
    return matched;
}

bool patterns_reach_module(const struct patterns *patterns, const char *module, bool is_program) {
    if (!patterns->index)
        return false;
    ARRAY_EACH (scope, patterns->index->scopes)
        if (scope_holds(scope, &(struct candidate){module, is_program, false}))
            return true;
    return false;
}

static void free_rules(struct rule *rule) {
    for (struct rule *older; rule; rule = older) {
        older = rule->older;
        mem_free(rule->name);
        buffer_free(&rule->clue);
        mem_free(rule);
    }
}

static void free_index(struct pattern_index *index) {
    HASH_CLEAR(hh, index->by_name);
    free_rules(index->exact);
    free_rules(index->globs);
    free_rules(index->addresses);
    ARRAY_EACH (scope, index->scopes) {
        mem_free(scope->module);
        buffer_free(&scope->latest);
    }
    mem_free(index->scopes.items);
    buffer_free(&index->demangled);
    mem_free(index);
}

void patterns_free(struct patterns *patterns) {
    if (patterns->index)
        free_index(patterns->index);
    ARRAY_EACH (pattern, patterns->list)
        mem_free((char *)pattern->text);
    mem_free(patterns->list.items);
    *patterns = (struct patterns){.wildcards_mean_program = patterns->wildcards_mean_program};
}
