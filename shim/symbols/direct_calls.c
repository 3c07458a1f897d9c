#include "shim/symbols/direct_calls.h"

#include "collector/base/memory.h"
#include "cpu.h"
#include "shim/patch/pages.h"

#include <string.h>
#include <sys/mman.h>

struct search {
    const struct map *thunks;
    struct thunk_pages slots;
    struct map new_slots; /* by the old ones */
    ARRAY(struct edit) edits;
};

static void found_call(const uint8_t *displacement, uintptr_t slot, void *context) {
    struct search *search = context;
    uintptr_t thunk = map_get(search->thunks, slot);
    if (!thunk)
        return;
    uintptr_t *moved = map_get_pointer(&search->new_slots, slot);
    if (!moved) {
        moved = (uintptr_t *)search->slots.start + map_count(&search->new_slots);
        *moved = thunk;
        map_put(&search->new_slots, slot, (uintptr_t)moved);
    }
    int32_t distance;
    memcpy(&distance, displacement, sizeof distance);
    distance += (int32_t)((uintptr_t)moved - slot);
    struct edit edit = {.address = (uintptr_t)displacement, .size = sizeof distance};
    memcpy(edit.bytes, &distance, sizeof distance);
    ARRAY_PUSH(search->edits, edit);
}

void direct_calls_divert(struct loaded_module *module, const struct map *thunks) {
    struct search search = {thunks,
                            .slots = pages_map_near(module, map_count(thunks) * sizeof(uintptr_t))};
    for (size_t i = 0; search.slots.start && i < module->segment_count; i++)
        if (segment_is_readable_code(&module->segments[i]))
            cpu_find_slot_calls((const uint8_t *)(module->bias + module->segments[i].p_vaddr),
                                module->segments[i].p_filesz, found_call, &search);
    if (search.edits.count && !mprotect(search.slots.start, search.slots.size, PROT_READ)) {
        module->moved_slots = search.slots.start;
        module->moved_slots_size = search.slots.size;
        pages_edit(module, search.edits.items, search.edits.count);
    } else {
        pages_unmap(search.slots);
    }
    mem_free(search.edits.items);
    map_free(&search.new_slots);
}
