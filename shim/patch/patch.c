#include "shim/patch/patch.h"

#include "shim/patch/choose.h"
#include "shim/patch/pages.h"
#include "shim/patch/refusals.h"
#include "shim/patch/thunk.h"
#include "shim/record/guard.h"
#include "shim/run/notes.h"
#include "shim/run/run.h"

struct patched_module {
    uintptr_t start;
    struct thunk_pages pages;
};

static ARRAY(struct patched_module) patched;
static bool prepared;

static void warn_of_failure(void *failure) {
    run_warn("PHPROF_PATCH needs Zydis, so nothing is patched: %s", (const char *)failure);
}

void patch_prepare(void) {
    const char *failure = machine_prepare();
    prepared = !failure;
    if (failure)
        guarded(warn_of_failure, (void *)failure);
}

static void refuse_rest(struct plan *plan, enum refusal refusal) {
    ARRAY_EACH (patch, plan->patches)
        patch->refusal = patch->refusal ? patch->refusal : refusal;
}

static bool install(struct plan *plan, const struct loaded_module *module,
                    struct thunk_pages *pages) {
    struct thunk_writer writer = {.module = module, .plan = plan, .out = pages->start};
    ARRAY_EACH (patch, plan->patches)
        if (!patch->refusal && !patch->borrowed)
            patch->refusal = thunk_write(&writer, patch);
    ARRAY_EACH (patch, plan->patches)
        if (!patch->refusal && patch->borrowed)
            patch->refusal = thunk_write(&writer, patch);
    bool installed =
        pages_seal(pages, writer.out) && pages_edit(module, writer.edits.items, writer.edits.count);
    mem_free(writer.edits.items);
    return installed;
}

/* Returns why none of the patches could be made, if so. */
static enum refusal carry_out(struct plan *plan, const struct loaded_module *module) {
    size_t size = 0;
    uintptr_t code = 0;
    ARRAY_EACH (patch, plan->patches) {
        size += patch->refusal ? 0 : thunk_size(patch);
        code = patch->refusal ? code : module->bias + patch->site;
    }
    if (!size)
        return REFUSAL_NONE;
    if (pages_may_be_running(module))
        return REFUSAL_RUNNING;
    /* Asked first, since other sources leave a function alone once it has a detour. */
    if (!pages_can_edit(module, code))
        return REFUSAL_READ_ONLY;
    struct thunk_pages pages = pages_map_near(module, size);
    if (!pages.start)
        return REFUSAL_NO_MEMORY;
    ARRAY_PUSH(patched, (struct patched_module){module->start, pages});
    return install(plan, module, &patched.items[patched.count - 1].pages) ? REFUSAL_NONE
                                                                          : REFUSAL_NO_MEMORY;
}

void patch_module(const struct loaded_module *module) {
    if (!prepared ||
        !patterns_reach_module(&settings.patch, module->file->name, module->is_program))
        return;
    struct elf_file *elf = module_elf(module);
    if (!elf)
        return note("nothing in %s was patched: its file cannot be read, or has been replaced",
                    module->file->name);
    struct plan plan = {0};
    choose_functions(&plan, module, elf_file_names(elf));
    plan_make(&plan, elf, elf_file_names(elf));
    refuse_rest(&plan, carry_out(&plan, module));
    refusals_note(&plan, module);
    if (plan.patches.count && !module->is_libc)
        elf_file_function_at(elf_file_names(elf), 0); /* indexes the twins, while that is safe */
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
