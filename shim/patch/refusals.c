#include "shim/patch/refusals.h"

#include "lib/text/demangle.h"
#include "shim/modules/names.h"
#include "shim/storage/notes.h"

#include <inttypes.h>

static void note_functions(const struct patch *first, size_t count, const char *module) {
    const char *symbol = first->function.name;
    const char *outcome = first->refusal ? "not patched: " : READS_CALLER;
    const char *reason = first->refusal ? refusal_reasons[first->refusal] : "";
    struct buffer name = {0};
    if (!*symbol)
        buffer_printf(&name, "0x%" PRIx64, first->function.address);
    else if (first->refusal == REFUSAL_FRAGMENT || !demangle(&name, symbol, NAME_PLAIN))
        buffer_add_text(&name, symbol);
    if (count == 1)
        note("%s in %s was %s%s", buffer_text(&name), module, outcome, reason);
    else
        note("%s in %s was %s%s (likewise %zu more: see `phprof list`)", buffer_text(&name), module,
             outcome, reason, count - 1);
    buffer_free(&name);
}

/* A function's name also matches its cold part, whose time it includes anyway. */
static bool came_with_its_function(const struct patch *patch, struct patterns *chosen,
                                   const struct loaded_module *module) {
    struct buffer whole = {0};
    bool came = patch->refusal == REFUSAL_FRAGMENT &&
                demangle(&whole, patch->function.name, NAME_PLAIN) &&
                patterns_spell_out(chosen, buffer_text(&whole), module->file->name,
                                   module->is_program, NULL);
    buffer_free(&whole);
    return came;
}

/* Nobody misses these unless they named them: a cold part's time is in its function's. */
static bool is_no_loss(enum refusal refusal) {
    return refusal == REFUSAL_STARTUP || refusal == REFUSAL_FRAGMENT;
}

void refusals_note(const struct plan *plan, const struct loaded_module *module,
                   struct patterns *chosen) {
    struct {
        const struct patch *first;
        size_t count;
    } groups[REFUSAL_COUNT] = {0};
    const char *name = module->file->name;
    ARRAY_EACH (patch, plan->patches) {
        if (patch->is_bystander || (!patch->refusal && !patch->reads_caller) ||
            came_with_its_function(patch, chosen, module))
            continue;
        if (names_spell_out(chosen, patch->function.name, patch->function.address, module))
            note_functions(patch, 1, name);
        else if (!is_no_loss(patch->refusal) && !groups[patch->refusal].count++)
            groups[patch->refusal].first = patch;
    }
    for (size_t i = 0; i < REFUSAL_COUNT; i++)
        if (groups[i].count)
            note_functions(groups[i].first, groups[i].count, name);
}
