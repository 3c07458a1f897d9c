#include "tools/phprof/export/labels.h"

#include "lib/base/hash.h"
#include "lib/base/map.h"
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
    /* With the sampler nearly every frame would be marked, so a caveat says it once. */
    if (rules.mark_estimates && !profile->has_samples &&
        profile->functions.items[index].self_estimated)
        buffer_add_text(&label->text, " [estimated]");
    if (rules.respell)
        rules.respell(&label->text);
}

/* Timers and phases are shown only where their kind is too, so each kind has its own names. */
static uint64_t key_of(const struct label *label, const struct function *function) {
    return hash_text(label->text.bytes, kind_is_in_tree(function->kind) ? 0 : function->kind);
}

/* Adds detail to each label that another function has too. Returns whether there was one. */
static bool tell_apart(struct label *labels, struct profile *profile, struct label_rules rules) {
    const struct function *functions = profile->functions.items;
    struct map uses = {0};
    for (size_t i = 0; i < profile->functions.count; i++) {
        uint64_t key = key_of(&labels[i], &functions[i]);
        map_put(&uses, key, map_get(&uses, key) + 1);
    }
    bool any = false;
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        if (map_get(&uses, key_of(&labels[i], &functions[i])) > 1 &&
            labels[i].detail < DETAIL_NUMBER) {
            labels[i].detail++;
            spell(&labels[i], profile, i, rules);
            any = true;
        }
    }
    map_free(&uses);
    return any;
}

struct label *labels_of(struct profile *profile, struct label_rules rules) {
    struct label *labels = mem_zeroed(profile->functions.count, sizeof *labels);
    for (uint32_t i = 0; i < profile->functions.count; i++)
        spell(&labels[i], profile, i, rules);
    while (tell_apart(labels, profile, rules))
        continue;
    return labels;
}

void labels_free(struct label *labels, const struct profile *profile) {
    for (size_t i = 0; i < profile->functions.count; i++)
        buffer_free(&labels[i].text);
    mem_free(labels);
}
