#include "tools/phprof/export/labels.h"

#include "lib/base/hash.h"
#include "lib/text/escape.h"

/* Each says more than the one before, and no two functions have the same number. */
enum { DETAIL_NONE, DETAIL_MODULE, DETAIL_ADDRESS, DETAIL_NUMBER };

static void add_detail(struct buffer *text, const struct profile *profile, uint32_t index,
                       unsigned detail) {
    const struct function *function = &profile->functions.items[index];
    struct buffer which = {0};
    if (detail == DETAIL_NUMBER)
        buffer_printf(&which, "#%u", index + 1);
    else if (kind_is_mark(function->kind))
        buffer_add_text(&which, kind_names[function->kind]);
    else if (detail == DETAIL_MODULE)
        buffer_add_text(&which, profile_module_name(profile, function->module));
    else
        profile_spell_address(&which, profile, function->module, function->offset);
    buffer_add_text(text, " [");
    escape_terminal(text, buffer_text(&which));
    buffer_add_text(text, "]");
    buffer_free(&which);
}

static void spell(struct label *label, struct profile *profile, uint32_t index,
                  struct label_rules rules) {
    const char *name = profile_function_name(profile, index);
    const char *quote = *name && *name != ' ' ? "" : "'"; /* readers skip leading spaces */
    buffer_clear(&label->text);
    buffer_add_text(&label->text, quote);
    escape_terminal(&label->text, name);
    buffer_add_text(&label->text, quote);
    label->name_size = label->text.size;
    if (label->detail)
        add_detail(&label->text, profile, index, label->detail);
    if (rules.mark_estimates && profile->functions.items[index].self_estimated)
        buffer_add_text(&label->text, " [estimated]");
    if (rules.respell)
        rules.respell(&label->text);
}

struct use {
    UT_hash_handle hh;
    bool shared;
};

/* Timers and phases are shown only where their kind is too, so each kind has its own names. */
static bool flag_shared(const struct label *labels, struct use *uses,
                        const struct profile *profile) {
    struct use *by_text[KIND_COUNT] = {0}, *first;
    bool any = false;
    for (size_t i = 0; i < profile->functions.count; i++) {
        enum kind kind = profile->functions.items[i].kind;
        struct use **names = &by_text[kind_is_in_tree(kind) ? 0 : kind];
        const struct buffer *text = &labels[i].text;
        HASH_FIND(hh, *names, text->bytes, text->size, first);
        uses[i].shared = first;
        if (first)
            any = first->shared = true;
        else
            HASH_ADD_KEYPTR(hh, *names, text->bytes, text->size, &uses[i]);
    }
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        HASH_CLEAR(hh, by_text[kind]);
    return any;
}

struct label *labels_of(struct profile *profile, struct label_rules rules) {
    size_t count = profile->functions.count;
    struct label *labels = mem_zeroed(count, sizeof *labels);
    struct use *uses = mem_zeroed(count, sizeof *uses);
    for (uint32_t i = 0; i < count; i++)
        spell(&labels[i], profile, i, rules);
    while (flag_shared(labels, uses, profile)) {
        for (uint32_t i = 0; i < count; i++) {
            if (uses[i].shared && labels[i].detail < DETAIL_NUMBER) {
                labels[i].detail++;
                spell(&labels[i], profile, i, rules);
            }
        }
    }
    mem_free(uses);
    return labels;
}

void labels_free(struct label *labels, const struct profile *profile) {
    for (size_t i = 0; i < profile->functions.count; i++)
        buffer_free(&labels[i].text);
    mem_free(labels);
}
