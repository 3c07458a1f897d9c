#include "shim/patch/origins.h"

#include "shim/arch/emit.h"
#include "shim/detours/libgcc.h"
#include "shim/detours/role.h"
#include "shim/modules/module.h"
#include "shim/runtime/guard.h"

static const struct origin *origin_before(const struct loaded_module *module, uintptr_t address) {
    const struct origin *low = module->origins.items;
    for (size_t count = module->origins.count; count > 1; count -= count / 2)
        low += module->thunks + low[count / 2].place <= address ? count / 2 : 0;
    return low;
}

/* A copy is always followed by another piece. So a piece that is followed by a way in is the jump
 * back, which only stands for where it leads. */
static bool is_copy(const struct origin *origin) {
    return !origin[0].is_way_in && !origin[1].is_way_in;
}

void origins_list_moved(const struct loaded_module *module, struct map *addresses) {
    for (size_t i = 0; i + 1 < module->origins.count; i++)
        if (is_copy(&module->origins.items[i]))
            map_put(addresses, module->start + module->origins.items[i].original, true);
}

struct elf_bytes origins_copy_of(const struct loaded_module *module, uintptr_t address) {
    for (size_t i = 1; i < module->origins.count; i++) {
        const struct origin *next = &module->origins.items[i], *origin = next - 1;
        if (module->start + origin->original == address && is_copy(origin))
            return (struct elf_bytes){(const uint8_t *)module->thunks + origin->place,
                                      (size_t)(next->place - origin->place)};
    }
    return (struct elf_bytes){0};
}

static void move_to_origin(void *argument) {
    struct libgcc_context *context = argument;
    uintptr_t address = context->return_address;
    const struct loaded_module *module = loaded_modules;
    while (module && (address < module->thunks || address >= module->thunks_end))
        module = module->next;
    if (!module || !module->origins.count)
        return;
    const struct origin *origin = origin_before(module, address);
    uintptr_t offset = address - module->thunks - origin->place;
    if (offset && !origin->is_way_in)
        return;
    context->return_address = module->start + origin->original;
    if (origin->is_way_in)
        context->return_address += emit_marker_in_force((const uint8_t *)address - offset, offset);
    /* Without a saved stack pointer, libgcc takes the CFA. */
    if (origin->is_way_in && emit_has_pushed(offset)) {
        context->cfa += sizeof(uintptr_t);
        context->registers[DWARF_STACK_POINTER] = 0;
    }
}

/* libgcc passes a part of its context. Only for an interrupted instruction does it ask about the
 * context's address itself, and not about the byte before. */
void origins_tell_unwinder(struct saved_registers *call, int unused) {
    (void)unused;
    struct libgcc_context *context =
        (void *)(call->arguments[1] - offsetof(struct libgcc_context, text_base));
    if ((uintptr_t)context > return_slot_of(call) &&
        context->return_address == call->arguments[0] && guarded(move_to_origin, context))
        call->arguments[0] = context->return_address;
}
