#include "shim/symbols/direct_calls.h"

#include "cpu.h"
#include "lib/code/plan.h"
#include "lib/code/walk.h"
#include "shim/patch/origins.h"
#include "shim/patch/pages.h"
#include "shim/storage/notes.h"

#include <string.h>
#include <sys/mman.h>

/* Bytes that read as a call through a kept slot. The addresses are the file's. */
struct candidate {
    uint64_t displacement, slot;
};

struct search {
    struct loaded_module *module;
    uintptr_t bias; /* of the bytes that are being scanned */
    ARRAY(struct candidate) candidates;
    struct thunk_pages slots;
    struct map new_slots;   /* by the old ones */
    struct map to_be_moved; /* instructions whose patch is not written yet */
    struct code_change change;
    size_t diverted;
};

static void add_candidate(const uint8_t *displacement, uintptr_t slot, void *context) {
    struct search *search = context;
    struct candidate found = {(uintptr_t)displacement - search->bias, slot - search->bias};
    if (map_get(&search->module->kept_slots, search->module->bias + found.slot))
        ARRAY_PUSH(search->candidates, found);
}

/* The file also has the calls that a patch has moved. */
static struct search search_begin(struct loaded_module *module) {
    struct search search = {.module = module};
    const struct elf_file *elf = module_elf(module);
    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        if (!segment_is_readable_code(segment))
            continue;
        struct elf_bytes code = {(const void *)(module->bias + segment->p_vaddr),
                                 segment->p_filesz};
        code = elf ? elf_file_bytes_at(elf, segment->p_vaddr) : code;
        search.bias = (uintptr_t)code.bytes - segment->p_vaddr;
        cpu_find_slot_calls(code.bytes, code.size, add_candidate, &search);
    }
    return search;
}

static void search_end(struct search *search) {
    mem_free(search->candidates.items);
    code_change_free(&search->change);
    map_free(&search->new_slots);
    map_free(&search->to_be_moved);
}

static uintptr_t new_slot(struct search *search, uintptr_t slot) {
    uintptr_t *moved = map_get_pointer(&search->new_slots, slot);
    if (!moved) {
        moved = (uintptr_t *)search->slots.start + map_count(&search->new_slots);
        *moved = map_get(&search->module->kept_slots, slot);
        map_put(&search->new_slots, slot, (uintptr_t)moved);
    }
    return (uintptr_t)moved;
}

static void aim_at_new_slot(struct search *search, uintptr_t displacement, uintptr_t slot,
                            void *bytes) {
    int32_t distance = (int32_t)(new_slot(search, slot) - displacement - sizeof distance);
    memcpy(bytes, &distance, sizeof distance);
    search->diverted++;
}

static void edit_copy(const uint8_t *displacement, uintptr_t slot, void *context) {
    struct search *search = context;
    const struct loaded_module *module = search->module;
    size_t size = module->thunks_end - module->thunks;
    if (!map_get(&module->kept_slots, slot) ||
        mprotect((void *)module->thunks, size, PROT_READ | PROT_WRITE | PROT_EXEC))
        return;
    aim_at_new_slot(search, (uintptr_t)displacement, slot, (void *)displacement);
    mprotect((void *)module->thunks, size, PROT_READ | PROT_EXEC);
}

static void divert_call(struct search *search, const struct layout *layout,
                        const struct candidate *candidate) {
    const struct loaded_module *module = search->module;
    struct instruction call;
    if (!walk_decode_around(layout, candidate->displacement, &call) ||
        (call.flow != FLOW_CALL && call.flow != FLOW_JUMP) || call.accesses != candidate->slot)
        return;
    if (!map_get(&search->to_be_moved, module->bias + call.address) &&
        pages_are_unchanged(module, call.address, call.address + call.size)) {
        struct edit edit = {.address = module->bias + candidate->displacement,
                            .size = sizeof(int32_t)};
        aim_at_new_slot(search, edit.address, module->bias + candidate->slot, edit.bytes);
        ARRAY_PUSH(search->change.edits, edit);
    } else {
        struct elf_bytes copy = origins_copy_of(module, module->bias + call.address);
        cpu_find_slot_calls(copy.bytes, copy.size, edit_copy, search);
    }
}

/* Returns why some calls stay as they are, or NULL. */
static const char *divert_calls(struct search *search) {
    struct loaded_module *module = search->module;
    search->slots = pages_map_near(module, map_count(&module->kept_slots) * sizeof(uintptr_t));
    if (!search->slots.start)
        return "no memory could be had near it";
    journal_keep_pages(module, search->slots.start, search->slots.size);
    if (rewrites_are_postponed)
        origins_list_moved(module, &search->to_be_moved);
    struct layout layout = layout_read(module_elf(module), module_elf(module));
    ARRAY_EACH (candidate, search->candidates)
        divert_call(search, &layout, candidate);
    layout_free(&layout);
    if (mprotect(search->slots.start, search->slots.size, PROT_READ) != 0 ||
        !journal_edit_code(module, &search->change))
        return refusal_reasons[REFUSAL_READ_ONLY];
    return search->diverted < search->candidates.count ? "they may be data" : NULL;
}

static const char *obstacle_of(const struct loaded_module *module) {
    if (!module_elf(module))
        return "its file cannot be read";
    return pages_may_be_running(module) ? refusal_reasons[REFUSAL_RUNNING] : NULL;
}

static void finish(struct loaded_module *module, const char *failure) {
    if (failure)
        note("some direct calls from %s are not counted: %s", module->file->name, failure);
    map_free(&module->kept_slots);
}

bool direct_calls_are_pending(struct loaded_module *module) {
    if (!map_count(&module->kept_slots))
        return false;
    struct search search = search_begin(module);
    const char *obstacle = search.candidates.count ? obstacle_of(module) : NULL;
    if (obstacle || !search.candidates.count)
        finish(module, obstacle);
    search_end(&search);
    return map_count(&module->kept_slots);
}

void direct_calls_divert(struct loaded_module *module, bool can_decode) {
    if (!map_count(&module->kept_slots))
        return;
    struct search search = search_begin(module);
    finish(module, can_decode ? divert_calls(&search) : "Zydis cannot be loaded");
    search_end(&search);
}
