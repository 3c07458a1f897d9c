#include "tools/phprof/sampler/stack.h"

#include "lib/base/files.h"
#include "lib/base/strings.h"
#include "tools/phprof/sampler/tail_calls.h"

#include <sys/param.h>

/* A signed return address has its signature above these bits. */
#define ADDRESS_MASK ((1ULL << 48) - 1)
enum { WORD = sizeof(uint64_t), MOST_PUSHED_BY_THUNK = 64 * WORD };

struct walk {
    struct stack *stack;
    struct address_space *space;
    uint64_t time;
    struct unwinding state;
    bool was_interrupted;    /* here, so the program counter is not a return address */
    size_t handler_frames;   /* those inside the last signal frame */
    struct code_file *inner; /* of the last frame in a file */
    unsigned pointer_calls;  /* a bit for each call, the outermost lowest */
};

enum step { STEP_CUT, STEP_DONE, STEP_OUTERMOST };

static void add_function(struct walk *walk, uint32_t function, enum place_role role) {
    walk->stack->functions[walk->stack->count] = function;
    walk->stack->roles[walk->stack->count++] = role;
}

/* What the library calls is its cost too, but not a signal handler that interrupts it. */
static void add_probe(struct walk *walk) {
    walk->stack->count = walk->handler_frames;
    walk->stack->in_probe |= !walk->stack->passed_signal;
}

static void pass_signal_frame(struct walk *walk) {
    walk->handler_frames = walk->stack->count;
    walk->stack->passed_signal = walk->was_interrupted = true;
}

static enum step step_to(struct walk *walk, uint64_t code, uint64_t stack_pointer) {
    walk->state.registers[REGISTER_PC] = code;
    walk->state.registers[REGISTER_SP] = stack_pointer;
    return STEP_DONE;
}

static enum step step_by_frame_pointer(struct walk *walk) {
    uint64_t *registers = walk->state.registers, frame = registers[REGISTER_FP], caller;
    if (!frame)
        return STEP_OUTERMOST;
    /* Go on aarch64 keeps the record one word below the stack pointer. */
    if (frame + WORD < registers[REGISTER_SP] ||
        !unwinding_read(&walk->state, frame + WORD, &caller))
        return STEP_CUT;
    unwinding_read(&walk->state, frame, &registers[REGISTER_FP]);
    return step_to(walk, caller, frame + WORD + WORD);
}

/* The return address of code that has pushed so many bytes since it was called, or 0. */
static uint64_t return_address_above(const struct walk *walk, uint64_t pushed) {
    const uint64_t *registers = walk->state.registers;
    uint64_t address = 0;
    if (REGISTER_LINK < 0)
        unwinding_read(&walk->state, registers[REGISTER_SP] + pushed, &address);
    else
        address = registers[MAX(REGISTER_LINK, 0)] & ADDRESS_MASK;
    return address;
}

static enum step step_without_frame(struct walk *walk, uint64_t pushed) {
    return step_to(walk, return_address_above(walk, pushed),
                   walk->state.registers[REGISTER_SP] + pushed + (REGISTER_LINK < 0 ? WORD : 0));
}

/* A thunk has no unwind information, and may have run the first pushes of its function. */
static enum step step_from_thunk(struct walk *walk) {
    for (uint64_t pushed = 0; pushed < MOST_PUSHED_BY_THUNK; pushed += WORD) {
        const struct region *region =
            space_region_at(walk->space, return_address_above(walk, pushed));
        if (region && !region->is_thunks)
            return step_without_frame(walk, pushed);
    }
    return STEP_CUT;
}

static struct elf_bytes code_at(const struct region *region, uint64_t address) {
    return region->file->elf ? elf_file_bytes_at(region->file->elf, address - region->bias)
                             : (struct elf_bytes){0};
}

/* Whether a function without unwind information is interrupted while it has no frame. */
static bool has_no_frame(const struct walk *walk, const struct region *region,
                         const struct place *place) {
    uint64_t caller = return_address_above(walk, 0), in_frame = 0;
    unwinding_read(&walk->state, walk->state.registers[REGISTER_FP] + WORD, &in_frame);
    struct elf_bytes call = code_at(region, caller - DIRECT_CALL_SIZE);
    if (!region_holds(region, caller) || call.size < DIRECT_CALL_SIZE ||
        (REGISTER_LINK >= 0 && caller == (in_frame & ADDRESS_MASK)))
        return false;
    uint64_t target = direct_call_target(call.bytes, caller - region->bias);
    if (target)
        return target == place->function_start;
    return code_file_place(walk->space->files, region->file, caller - 1 - region->bias)->function !=
           place->function;
}

static enum step step_by_rule(struct walk *walk, const struct unwind_rule *rule) {
    if (rule->is_outermost)
        return STEP_OUTERMOST;
    return unwinding_step(&walk->state, rule) ? STEP_DONE : STEP_CUT;
}

/* Only a return stub computes its return address. It has no frame, so a call that returns through
 * one is the program's own. */
static enum step step_in_library(struct walk *walk, const struct unwind_rule *rule,
                                 bool was_interrupted) {
    bool is_stub = rule && rule->computes_return;
    uint64_t frame;
    if (!is_stub || was_interrupted)
        add_probe(walk);
    if (!is_stub)
        return rule ? step_by_rule(walk, rule) : STEP_CUT;
    uint64_t site = space_call_site(walk->space, walk->state.registers[REGISTER_PC]);
    return site && unwinding_frame(&walk->state, rule, &frame) ? step_to(walk, site, frame)
                                                               : STEP_CUT;
}

static bool is_bare_signal_frame(const struct walk *walk, const struct region *region) {
    uint64_t code = 0;
    struct elf_bytes bytes = code_at(region, walk->state.registers[REGISTER_PC]);
    if (bytes.size >= sizeof code)
        memcpy(&code, bytes.bytes, sizeof code);
    return returns_from_signal(code);
}

static enum step step_from_bare_signal_frame(struct walk *walk) {
    uint64_t saved = walk->state.registers[REGISTER_SP] + SIGNAL_REGISTERS_AT;
    pass_signal_frame(walk);
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        if (!unwinding_read(&walk->state, saved + i * WORD, &walk->state.registers[i]))
            return STEP_CUT;
    return STEP_DONE;
}

/* The frame inside this one may be of a function that the callee jumped to. */
static void add_tail_caller(struct walk *walk, const struct region *region) {
    const struct stack *stack = walk->stack;
    walk->pointer_calls <<= 1;
    if (stack->count <= walk->handler_frames || stack->roles[stack->count - 1] == PLACE_STARTER)
        return;
    uint32_t callee = function_called_before(walk->space, region,
                                             walk->state.registers[REGISTER_PC], walk->inner);
    walk->pointer_calls |= callee == NONE;
    if (callee != NONE && callee != stack->functions[stack->count - 1])
        add_function(walk, callee, PLACE_ORDINARY);
}

/* makecontext has a fiber return to the first instruction of a function of libc's. */
static bool is_end_of_context(const struct walk *walk, const struct region *region,
                              uint64_t return_address) {
    return starts_with(path_name(region->file->path), "libc.so") &&
           code_file_place(walk->space->files, region->file, return_address - region->bias)->rule;
}

static enum step step_in_file(struct walk *walk, const struct region *region, uint64_t address,
                              bool was_interrupted) {
    const struct place *place =
        code_file_place(walk->space->files, region->file, address - region->bias);
    if (region->file->is_library)
        return step_in_library(walk, place->rule, was_interrupted);
    if (!place->rule && is_bare_signal_frame(walk, region))
        return step_from_bare_signal_frame(walk);
    if (!place->rule && !was_interrupted && is_end_of_context(walk, region, address + 1))
        return STEP_OUTERMOST;
    if (!was_interrupted)
        add_tail_caller(walk, region);
    walk->inner = region->file;
    if (place->rule && place->rule->is_signal_frame)
        pass_signal_frame(walk);
    else if (place->role != PLACE_LINKAGE)
        add_function(walk, place->function, place->role);
    if (place->rule)
        return step_by_rule(walk, place->rule);
    if (was_interrupted && (place->role == PLACE_LINKAGE || has_no_frame(walk, region, place)))
        return step_without_frame(walk, 0);
    return step_by_frame_pointer(walk);
}

/* A function's first instructions often wait for memory, also where a patch has moved them. */
static void add_thunk(struct walk *walk, uint64_t address) {
    uint64_t entry = space_moved_function(walk->space, address);
    const struct region *home = entry ? space_region_at(walk->space, entry) : NULL;
    if (!home || !home->file || home->file->is_library)
        return add_probe(walk);
    const struct place *place = code_file_place(walk->space->files, home->file, entry - home->bias);
    add_function(walk, place->function, place->role);
    walk->inner = home->file;
}

static enum step step(struct walk *walk) {
    struct address_space *space = walk->space;
    bool was_interrupted = walk->was_interrupted;
    uint64_t address = (walk->state.registers[REGISTER_PC] &= ADDRESS_MASK) - !was_interrupted;
    const struct region *region = space_region_at(space, address);
    walk->was_interrupted = false;
    if (!region)
        return walk->state.registers[REGISTER_PC] ? STEP_CUT : STEP_OUTERMOST;
    if (region->file)
        return step_in_file(walk, region, address, was_interrupted);
    if (region->is_thunks) {
        add_thunk(walk, address);
        return step_from_thunk(walk);
    }
    add_function(walk,
                 generated_function_at(&space->generated, space->files->profile, space->pids[0],
                                       space->since, walk->time, address),
                 PLACE_ORDINARY);
    return step_by_frame_pointer(walk);
}

/* Paths start at main or at a thread's function, as the timed ones do. glibc has one frame between
 * clone and a thread's function. Between its entry and main it has two, or one before 2.34; only
 * main is called through a pointer. */
static void drop_starters(const struct walk *walk, bool ends_by_rule) {
    struct stack *stack = walk->stack;
    bool main_is_third = walk->pointer_calls & 2;
    size_t count = stack->count, unnamed = 0;
    if (ends_by_rule && count)
        unnamed = stack->roles[--count] == PLACE_ENTRY && !main_is_third ? 2 : 1;
    for (size_t i = stack->count; i--;) {
        if (stack->roles[i] != PLACE_STARTER && stack->roles[i] != PLACE_ENTRY)
            continue;
        stack->is_cut = false;
        unnamed -= unnamed && i < count;
        count = MIN(count, i);
    }
    for (; unnamed && count && stack->roles[count - 1] == PLACE_UNNAMED; unnamed--)
        count--;
    stack->count = count || stack->in_probe ? count : MIN(stack->count, 1);
}

/* From glibc 2.41 on, read and its like leave the system call to helpers, which mean nothing to
 * users and seldom have names. */
static void drop_call_helpers(const struct walk *walk) {
    struct stack *stack = walk->stack;
    const struct function *all = walk->space->files->profile->functions.items;
    bool may_be_unnamed = walk->state.sample->in_kernel && *stack->roles == PLACE_UNNAMED;
    for (size_t i = 0; i < stack->count; i++) {
        if (all[stack->functions[i]].module != all[*stack->functions].module)
            return;
        if (stack->roles[i] == PLACE_HELPER || (stack->roles[i] == PLACE_UNNAMED && may_be_unnamed))
            continue;
        stack->count -= i;
        memmove(stack->functions, stack->functions + i, stack->count * sizeof *stack->functions);
        memmove(stack->roles, stack->roles + i, stack->count);
        return;
    }
}

static bool ends_by_rule(const struct walk *walk) {
    uint64_t address = walk->state.registers[REGISTER_PC] - 1;
    const struct region *region = space_region_at(walk->space, address);
    return region && region->file &&
           code_file_place(walk->space->files, region->file, address - region->bias)->rule;
}

void stack_unwind(struct stack *stack, struct address_space *space, const struct sample *sample,
                  uint64_t time) {
    struct walk walk = {stack, space, time, {sample, {0}}, .was_interrupted = true};
    memcpy(walk.state.registers, sample->registers, sizeof sample->registers);
    stack->count = 0;
    stack->passed_signal = false;
    /* On the library's own stack, no frame is the program's. */
    stack->in_probe =
        sample->has_registers && region_holds(&space->library, sample->registers[REGISTER_SP]);
    enum step last = sample->has_registers && !stack->in_probe ? STEP_DONE : STEP_CUT;
    /* A step adds up to two functions. */
    for (size_t steps = 0; last == STEP_DONE && steps < MOST_FRAMES / 2; steps++)
        last = step(&walk);
    stack->is_cut = last != STEP_OUTERMOST;
    drop_starters(&walk, !stack->is_cut && ends_by_rule(&walk));
    drop_call_helpers(&walk);
}
