#include "shim/patch.h"

#include "collector/on_demand.h"
#include "shim/patch/choose.h"
#include "shim/patch/pages.h"
#include "shim/patch/refusals.h"
#include "shim/patch/thunk.h"
#include "shim/run.h"

struct patched_module {
    uintptr_t start;
    struct thunk_pages pages;
};

static ARRAY(struct patched_module) patched;
static bool prepared;

void patch_prepare(void) {
    struct buffer error = {0};
    prepared = machine_prepare(&error);
    if (!prepared)
        run_warn("PHPROF_PATCH needs Zydis, so nothing is patched: %s", buffer_text(&error));
    buffer_free(&error);
}

static bool holds(const struct loaded_module *module, uintptr_t address) {
    return address >= module->start && address < module->end;
}

/* The dynamic loader runs before threads have their storage, and the rest is the profiler. */
static bool is_off_limits(const struct loaded_module *module) {
    return holds(module, _r_debug.r_brk) || holds(module, (uintptr_t)timed_entry) ||
           loaded_on_demand(module->start, module->end);
}

static void refuse_rest(struct plan *plan, enum refusal refusal) {
    ARRAY_EACH (patch, plan->patches)
        patch->refusal = patch->refusal ? patch->refusal : refusal;
}

static bool install(struct plan *plan, const struct loaded_module *module,
                    struct thunk_pages *pages) {
    struct thunk_writer writer = {.module = module, .plan = plan, .out = pages->start};
    ARRAY_EACH (patch, plan->patches)
        if (!patch->refusal)
            patch->refusal = thunk_write(&writer, patch);
    bool installed =
        pages_seal(pages, writer.out) && pages_edit(module, writer.edits.items, writer.edits.count);
    mem_free(writer.edits.items);
    return installed;
}

/* Returns why none of the patches could be made, if so. */
static enum refusal carry_out(struct plan *plan, const struct loaded_module *module) {
    size_t size = 0;
    ARRAY_EACH (patch, plan->patches)
        size += patch->refusal ? 0 : thunk_size(patch);
    if (!size)
        return REFUSAL_NONE;
    /* Asked first, since other sources leave a function alone once it has a diversion. */
    if (!pages_edit(module, NULL, 0))
        return REFUSAL_READ_ONLY;
    struct thunk_pages pages = pages_map_near(module, size);
    if (!pages.start)
        return REFUSAL_NO_MEMORY;
    ARRAY_PUSH(patched, (struct patched_module){module->start, pages});
    return install(plan, module, &patched.items[patched.count - 1].pages) ? REFUSAL_NONE
                                                                          : REFUSAL_NO_MEMORY;
}

void patch_module(const struct loaded_module *module) {
    if (!prepared || is_off_limits(module) ||
        !patterns_reach_module(&settings.patch, module->file->name, module->is_program))
        return;
    struct elf_file *elf = module_elf(module);
    if (!elf)
        return;
    struct plan plan = {0};
    choose_functions(&plan, module, elf_file_names(elf));
    plan_make(&plan, elf, elf_file_names(elf));
    refuse_rest(&plan, carry_out(&plan, module));
    refusals_note(&plan, module);
    plan_free(&plan);
}

void patch_forget(const struct loaded_module *module) {
    ARRAY_EACH (entry, patched)
        if (entry->start == module->start) {
            pages_unmap(entry->pages);
            *entry = patched.items[--patched.count];
            return;
        }
}
