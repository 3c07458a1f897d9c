#include "shim/patch/thunk.h"

#include "collector/tables/board.h"
#include "shim/patch/pages.h"
#include "shim/patch/patch.h"
#include "shim/runtime/attached.h"

enum {
    THUNK_ALIGNMENT = 16,
    OTHER_PIECES = 3, /* the marker, the jump back and the way to timed_entry */
};

/* The marker and the moved instructions, at their addresses in memory, and their copies' places. */
struct copy {
    uintptr_t entry, resume;
    size_t count;
    struct instruction instructions[1 + MOVED_MOST];
    uintptr_t places[1 + MOVED_MOST];
};

size_t thunk_size(const struct patch *patch) {
    return (patch->moved_count + OTHER_PIECES) * EMITTED_MOST + COUNTING_MOST + THUNK_ALIGNMENT;
}

static struct instruction in_memory(struct instruction instruction, uintptr_t bias) {
    instruction.address += bias;
    instruction.target += instruction.target ? bias : 0;
    return instruction;
}

static bool all_are_unchanged(const struct thunk_writer *writer, const struct patch *patch) {
    for (size_t i = 0; i < patch->redirect_count; i++) {
        const struct instruction *branch =
            &writer->plan->redirects.items[patch->first_redirect + i].branch;
        if (!pages_are_unchanged(writer->module, branch->address, branch->address + branch->size))
            return false;
    }
    return pages_are_unchanged(writer->module, patch->function.address, patch->resume) &&
           pages_are_unchanged(writer->module, patch->jump, patch->jump + machine.jump_size);
}

static void read_moved(struct copy *copy, const struct loaded_module *module,
                       const struct patch *patch) {
    *copy = (struct copy){.entry = module->bias + patch->function.address,
                          .resume = module->bias + patch->resume};
    struct instruction next;
    for (uint64_t at = patch->function.address;
         at < patch->resume && machine_decode(elf_file_bytes_at(module_elf(module), at), at, &next);
         at += next.size)
        copy->instructions[copy->count++] = in_memory(next, module->bias);
}

/* Where a branch to `address` must now go. */
static uintptr_t place_of(const struct copy *copy, uintptr_t address) {
    for (size_t i = 0; i < copy->count; i++)
        if (address == copy->instructions[i].address)
            return copy->places[i];
    return address;
}

static uint8_t *emit_copy(struct copy *copy, uint8_t *out) {
    for (size_t i = 0; i < copy->count && out; i++) {
        struct instruction instruction = copy->instructions[i];
        copy->places[i] = (uintptr_t)out;
        if (instruction.target && instruction.flow != FLOW_CALL)
            instruction.target = place_of(copy, instruction.target);
        if (instruction.flow != FLOW_NOTHING)
            out = emit_moved(out, &instruction);
    }
    return out ? emit_jump(out, copy->resume) : NULL;
}

/* The first pass finds the places, which forward branches need in the second. */
static uint8_t *emit_linked_copy(struct copy *copy, uint8_t *out) {
    bool branches_inside = false;
    for (size_t i = 0; i < copy->count; i++) {
        uintptr_t target = copy->instructions[i].target;
        copy->places[i] = (uintptr_t)out;
        branches_inside |= target >= copy->entry && target < copy->resume;
    }
    return branches_inside && !emit_copy(copy, out) ? NULL : emit_copy(copy, out);
}

static void add_jump(struct code_change *change, uintptr_t address, uintptr_t target) {
    ARRAY_PUSH(change->edits, edit_jump(address, target));
    if (is_attached)
        ARRAY_PUSH(change->ways_out, (struct rewrite_move){address, target});
}

static void add_edits(struct thunk_writer *writer, const struct patch *patch,
                      const struct copy *copy, uintptr_t thunk) {
    uintptr_t bias = writer->module->bias;
    add_jump(&writer->change, bias + patch->jump, thunk);
    if (patch->jump != patch->site)
        ARRAY_PUSH(writer->change.edits, edit_hop(bias + patch->site, bias + patch->jump));
    for (size_t i = 0; i < patch->redirect_count; i++) {
        const struct redirect *redirect = &writer->plan->redirects.items[patch->first_redirect + i];
        struct instruction branch = in_memory(redirect->branch, bias);
        uintptr_t place = place_of(copy, branch.target);
        if (redirect->relay)
            add_jump(&writer->change, bias + redirect->relay, place);
        ARRAY_PUSH(writer->change.edits,
                   edit_branch(&branch, redirect->relay ? bias + redirect->relay : place));
    }
}

static void add_origin(struct loaded_module *module, uintptr_t place, bool is_way_in,
                       uintptr_t original) {
    ARRAY_PUSH(module->origins, (struct origin){(uint32_t)(place - module->thunks), is_way_in,
                                                (uint32_t)(original - module->start)});
}

/* A way in stands for the function's entry, and the jump back for where it leads. */
static void add_origins(struct loaded_module *module, const struct copy *copy, uintptr_t way_in,
                        uintptr_t end) {
    if (way_in < copy->places[0])
        add_origin(module, way_in, true, copy->entry);
    for (size_t i = 0; i < copy->count; i++)
        add_origin(module, copy->places[i], false, copy->instructions[i].address);
    add_origin(module, end - machine.jump_size, false, copy->resume);
}

static uint8_t *aligned(uint8_t *out) {
    return out + -(uintptr_t)out % THUNK_ALIGNMENT;
}

/* What comes before the copy. A counted call runs on into that. */
static uint8_t *emit_way_in(uint8_t *out, const struct detour *detour, const struct copy *copy,
                            uintptr_t *entry) {
    uint8_t *thunk = aligned(out);
    *entry = (uintptr_t)thunk;
    out = emit_thunk(thunk, detour, &copy->instructions[0]);
    return detour_wants_counting_thunk(detour)
               ? emit_counting(out, &(struct counting){detour->counter, &self}, thunk, entry)
               : out;
}

/* The copy is first written only to see that it can be, since a detour is for good. */
enum refusal thunk_write(struct thunk_writer *writer, const struct patch *patch) {
    if (!all_are_unchanged(writer, patch))
        return REFUSAL_CHANGED;
    if (patch->borrowed && plan_patch_before(writer->plan, patch->borrowed)->refusal)
        return REFUSAL_TOO_SHORT;
    struct copy copy;
    read_moved(&copy, writer->module, patch);
    uint8_t *end = emit_linked_copy(&copy, writer->out);
    if (!end)
        return REFUSAL_IMMOVABLE;
    uintptr_t entry = place_of(&copy, writer->module->bias + patch->site);
    if (!patch->is_bystander) {
        struct detour *detour = detour_for_patch(writer->module, patch);
        end = emit_linked_copy(&copy, emit_way_in(writer->out, detour, &copy, &entry));
        detour->target = copy.places[0];
        detour->function->moved_to = detour->target;
        detour->function->moved = board_moved_code(detour->target, (uintptr_t)end, copy.entry);
    }
    if (!end)
        return REFUSAL_IMMOVABLE;
    add_origins(writer->module, &copy, (uintptr_t)aligned(writer->out), (uintptr_t)end);
    writer->out = end;
    add_edits(writer, patch, &copy, entry);
    return REFUSAL_NONE;
}
