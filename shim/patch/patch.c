#include "shim/patch/patch.h"

#include "shim/patch/choose.h"
#include "shim/patch/pages.h"
#include "shim/patch/refusals.h"
#include "shim/patch/thunk.h"
#include "shim/storage/notes.h"

#include <unistd.h>

static bool prepared;

const char *patch_prepare(void) {
    const char *failure = machine_prepare();
    prepared = !failure;
    return failure;
}

static void refuse_rest(struct plan *plan, enum refusal refusal) {
    ARRAY_EACH (patch, plan->patches)
        patch->refusal = patch->refusal ? patch->refusal : refusal;
}

static bool install(struct plan *plan, struct loaded_module *module, size_t size) {
    struct thunk_pages pages = pages_map_near(module, size);
    if (!pages.start)
        return false;
    module->thunks = module->thunks_end = (uintptr_t)pages.start;
    module->origins.count = 0;
    patched_expect(plan->patches.count);
    struct thunk_writer writer = {.module = module, .plan = plan, .out = pages.start};
    ARRAY_EACH (patch, plan->patches) {
        plan_prefetch_name(plan, patch);
        if (!patch->refusal && !patch->borrowed)
            patch->refusal = thunk_write(&writer, patch);
    }
    ARRAY_EACH (patch, plan->patches)
        if (!patch->refusal && patch->borrowed)
            patch->refusal = thunk_write(&writer, patch);
    bool installed =
        pages_seal(module, &pages, writer.out) && journal_edit_code(module, &writer.change);
    module->thunks_end = (uintptr_t)writer.out;
    journal_keep_pages(module, pages.start, pages.size);
    code_change_free(&writer.change);
    return installed;
}

/* The kernel copies a run of pages in half the time that a fault for each would take. */
static void copy_code_pages(const struct plan *plan, struct module_writer *writer) {
    uintptr_t page = getpagesize(), start = 0, end = 0;
    ARRAY_EACH (patch, plan->patches) {
        uintptr_t at = (writer->module->bias + patch->site) & -page;
        if (patch->refusal)
            continue;
        if (at > end) {
            pages_copy_now(writer, start, end);
            start = at;
        }
        end = at + page;
    }
    pages_copy_now(writer, start, end);
}

/* Returns why none of the patches could be made, if so. */
static enum refusal carry_out(struct plan *plan, struct loaded_module *module) {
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
    struct module_writer writer = {.module = module};
    if (module_writer_open(&writer, code))
        copy_code_pages(plan, &writer);
    else if (!rewrites_are_postponed)
        return REFUSAL_READ_ONLY;
    bool installed = install(plan, module, size);
    module_writer_close(&writer);
    return installed ? REFUSAL_NONE : REFUSAL_NO_MEMORY;
}

void patch_module(struct loaded_module *module, struct settings *settings, bool was_asked) {
    bool is_reached =
        patterns_reach_module(&settings->patch, module->file->name, module->is_program);
    if (!prepared || !(is_reached || (settings->by.list.count && module_elf(module))))
        return;
    struct elf_file *elf = module_elf(module);
    if (!elf)
        return note("nothing in %s was patched: its file cannot be read, or has been replaced",
                    module->file->name);
    struct plan plan = {0};
    choose_functions(&plan, module, elf_file_names(elf), settings);
    plan_make(&plan, elf, elf_file_names(elf));
    refuse_rest(&plan, carry_out(&plan, module));
    if (was_asked)
        refusals_note(&plan, module, &settings->patch);
    if (plan.patches.count && !module->is_libc)
        elf_file_function_at(elf_file_names(elf), 0); /* indexes the twins, while that is safe */
    elf_file_rest(elf_file_names(elf));
    elf_file_rest(elf);
    plan_free(&plan);
}
