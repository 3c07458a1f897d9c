/* libunwind unwinds the thread as if it were another process's. Its own way takes the loader's
 * lock, which this or a waiting thread may hold, and keeps a pipe open to test addresses.
 *
 * A step of libunwind's makes two system calls, and a large program needs millions. So libunwind
 * steps from each address once, with made-up registers, and what it does to them is kept as a
 * shortcut. Only a stack with an unusual frame, such as a signal's, is left to libunwind. */
#include "shim/modules/stacks.h"

#include "cpu.h"
#include "lib/base/on_demand.h"
#include "shim/arch/return_stubs.h"
#include "shim/modules/module.h"
#include "shim/runtime/attached.h"
#include "shim/runtime/descriptors.h"

#include <errno.h>
#include <libunwind.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/* libunwind's names are macros that add the CPU's. */
#define QUOTED(name) #name
#define EXPANDED(name) QUOTED(name)

enum {
    PROBE_BYTES = 4096, /* no page is smaller */
    PROBES_KEPT = 64,
    RULES_CACHED = 4096,
    LARGEST_GUESSED_FRAME = 16 << 10, /* as in libunwind */
    STEPS_PER_ADDRESS = 8,            /* stubs and the recorder have frames too */
};

static struct {
    __typeof__(unw_create_addr_space) *create_space;
    __typeof__(unw_set_caching_policy) *set_caching;
    __typeof__(unw_set_cache_size) *set_cache_size;
    __typeof__(unw_flush_cache) *flush_cache;
    __typeof__(unw_init_remote) *begin;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_register;
    int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                        void *);
} libunwind;

static unw_addr_space_t space;

/* Set for good in the child of a thread that forked meanwhile, where libunwind's locks are held. */
static bool busy;

struct position {
    uintptr_t instruction_pointer, stack_pointer, frame_pointer;
};

/* A made-up register is one of these, and a load near one gives the address with LOADED added. */
#define MADE_UP_SP (1ULL << 56)
#define MADE_UP_FP (2ULL << 56)
#define LOADED (4ULL << 56)

/* What made-up registers become in the caller. */
struct shortcut {
    enum { SHORTCUT_NONE, SHORTCUT_END, SHORTCUT_RULES, SHORTCUT_GUESS } kind;
    struct position caller;
};

static ARRAY(struct shortcut) shortcuts;
static struct map shortcut_numbers; /* by return address, from 1 */

struct walk {
    struct position first, latest;
    bool by_frame_records, is_made_up, lacked_rules, needs_libunwind;
    uintptr_t readable[PROBES_KEPT]; /* the ends of pages */
};

/* The kernel reads the signal set before it finds that there is no such operation. */
static bool is_readable(struct walk *walk, uintptr_t address) {
    uintptr_t end = address | (PROBE_BYTES - 1);
    uintptr_t *known = &walk->readable[address / PROBE_BYTES % PROBES_KEPT];
    if (*known != end && address >= PROBE_BYTES &&
        raw_syscall(SYS_rt_sigprocmask, -1, (long)(end - 7), 0, _NSIG / 8) != -EFAULT)
        *known = end;
    return *known == end;
}

static bool is_near(uintptr_t value, uintptr_t made_up) {
    return value - made_up - INT32_MIN <= UINT32_MAX;
}

static bool is_made_up(uintptr_t value) {
    return is_near(value, MADE_UP_SP) || is_near(value, MADE_UP_FP);
}

static int read_memory(unw_addr_space_t unused, unw_word_t address, unw_word_t *value, int write,
                       void *walk) {
    (void)unused;
    if (((const struct walk *)walk)->is_made_up && is_made_up(address)) {
        *value = address + LOADED;
        return 0;
    }
    if (write || !is_readable(walk, address) || !is_readable(walk, address + sizeof *value - 1))
        return -UNW_EINVAL;
    memcpy(value, (const void *)address, sizeof *value);
    return 0;
}

/* The first frame has saved every other register, so they may all read as the program counter. */
static int read_register(unw_addr_space_t unused, unw_regnum_t number, unw_word_t *value, int write,
                         void *context) {
    (void)unused;
    const struct position *first = &((const struct walk *)context)->first;
    *value = number == UNW_REG_SP            ? first->stack_pointer
             : number == DWARF_FRAME_POINTER ? first->frame_pointer
                                             : first->instruction_pointer;
    return write ? -UNW_EREADONLYREG : 0;
}

static int search_module(unw_addr_space_t in, unw_word_t address, unw_proc_info_t *function,
                         int with_rules, void *walk) {
    /* The list learns of an unloaded module only at the next load. */
    const struct loaded_module *module = module_at(address);
    if (!module || !is_readable(walk, (uintptr_t)module->segments))
        return -UNW_ENOINFO;
    const struct unwind_index *index = module_unwind_index(module);
    if (!index)
        return -UNW_ENOINFO;
    /* The length is in words, and a row is one word long. */
    unw_dyn_info_t table = {
        .start_ip = module->start,
        .end_ip = module->end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = (uintptr_t)index,
                  .table_data = (uintptr_t)index->table,
                  .table_len = index->count},
    };
    return libunwind.search_table(in, address, &table, function, with_rules, walk);
}

static int find_function(unw_addr_space_t in, unw_word_t address, unw_proc_info_t *function,
                         int with_rules, void *walk) {
    int result = search_module(in, address, function, with_rules, walk);
    ((struct walk *)walk)->lacked_rules |= result == -UNW_ENOINFO;
    return result;
}

static int find_generated_code(unw_addr_space_t unused, unw_word_t *list, void *walk) {
    (void)unused, (void)walk;
    *list = 0;
    return -UNW_ENOINFO;
}

static const char *load(void) {
    const struct import imports[] = {
        {EXPANDED(unw_create_addr_space), &libunwind.create_space},
        {EXPANDED(unw_set_caching_policy), &libunwind.set_caching},
        {EXPANDED(unw_set_cache_size), &libunwind.set_cache_size},
        {EXPANDED(unw_flush_cache), &libunwind.flush_cache},
        {EXPANDED(unw_init_remote), &libunwind.begin},
        {EXPANDED(unw_step), &libunwind.step},
        {EXPANDED(unw_get_reg), &libunwind.get_register},
        {EXPANDED(UNW_OBJ(dwarf_search_unwind_table)), &libunwind.search_table},
        {0},
    };
    return load_on_demand("libunwind-" EXPANDED(UNW_TARGET) ".so.8", imports);
}

/* libunwind opens its pipe on first use, and does without when it cannot. */
static bool create_space(const void *unused) {
    (void)unused;
    unw_accessors_t accessors = {.find_proc_info = find_function,
                                 .get_dyn_info_list_addr = find_generated_code,
                                 .access_mem = read_memory,
                                 .access_reg = read_register};
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    space = libunwind.create_space(&accessors, 0);
    if (space) {
        libunwind.set_caching(space, UNW_CACHE_GLOBAL);
        libunwind.set_cache_size(space, RULES_CACHED, 0);
    }
    setrlimit(RLIMIT_NOFILE, &limit);
    return space;
}

const char *stacks_prepare(void) {
    const char *failure = space ? NULL : load();
    if (!failure && !space && is_attached) /* other threads must not meet that limit */
        with_spare_descriptor(create_space, NULL);
    else if (!failure && !space)
        create_space(NULL);
    return failure;
}

void stacks_forget(void) {
    if (!space || busy)
        return;
    libunwind.flush_cache(space, 0, 0);
    map_free(&shortcut_numbers);
    shortcuts.count = 0;
}

/* libunwind 1.6 cannot read the rules of a function that signs its return address, and stays
 * where it is. Later ones leave the signature on. */
static bool is_caller(const struct walk *walk, struct position next) {
    uintptr_t address = next.instruction_pointer;
    return address && address == unsigned_address(address) &&
           (address != walk->latest.instruction_pointer ||
            next.stack_pointer != walk->latest.stack_pointer);
}

static struct position position_of(unw_cursor_t *cursor) {
    struct position next = {0};
    libunwind.get_register(cursor, UNW_REG_IP, &next.instruction_pointer);
    libunwind.get_register(cursor, UNW_REG_SP, &next.stack_pointer);
    libunwind.get_register(cursor, DWARF_FRAME_POINTER, &next.frame_pointer);
    return next;
}

static bool step_by_rules(struct walk *walk, unw_cursor_t *cursor) {
    if (libunwind.step(cursor) <= 0)
        return false;
    struct position next = position_of(cursor);
    if (!is_caller(walk, next))
        return false;
    walk->latest = next;
    return true;
}

/* A record does not tell the stack pointer, so there is no way back to the rules. */
static bool step_by_frame_record(struct walk *walk) {
    unw_word_t record = walk->latest.frame_pointer, outer, address;
    walk->by_frame_records = true;
    if (read_memory(space, record, &outer, false, walk) ||
        read_memory(space, record + sizeof outer, &address, false, walk))
        return false;
    address = unsigned_address(address);
    walk->latest.instruction_pointer = past_stub(address);
    walk->latest.frame_pointer = outer;
    return address;
}

/* Code without rules may keep a frame pointer. */
static const struct shortcut guess = {KEEPS_FRAME_RECORDS ? SHORTCUT_NONE : SHORTCUT_GUESS,
                                      {LOADED + MADE_UP_FP + sizeof(uintptr_t),
                                       MADE_UP_FP + 2 * sizeof(uintptr_t), LOADED + MADE_UP_FP}};

static struct shortcut learn_shortcut(uintptr_t return_address) {
    struct walk walk = {.first = {return_address - 1, MADE_UP_SP, MADE_UP_FP}, .is_made_up = true};
    unw_cursor_t cursor;
    int result = libunwind.begin(&cursor, space, &walk) < 0 ? -1 : libunwind.step(&cursor);
    if (walk.lacked_rules)
        return guess;
    if (result <= 0)
        return (struct shortcut){.kind =
                                     result || KEEPS_FRAME_RECORDS ? SHORTCUT_NONE : SHORTCUT_END};
    struct position caller = position_of(&cursor);
    bool is_usual =
        is_made_up(caller.instruction_pointer - LOADED) && is_made_up(caller.stack_pointer) &&
        (caller.frame_pointer == MADE_UP_FP || is_made_up(caller.frame_pointer - LOADED));
    return (struct shortcut){is_usual ? SHORTCUT_RULES : SHORTCUT_NONE, caller};
}

static const struct shortcut *shortcut_from(uintptr_t return_address) {
    size_t number = map_get(&shortcut_numbers, return_address);
    if (!number && !module_at(return_address))
        return &guess;
    if (!number) {
        ARRAY_PUSH(shortcuts, learn_shortcut(return_address));
        map_put(&shortcut_numbers, return_address, number = shortcuts.count);
    }
    return &shortcuts.items[number - 1];
}

/* Turns a made-up value into the real one, or into 0 if that cannot be read. */
static uintptr_t real_value(struct walk *walk, uintptr_t made_up) {
    bool is_loaded = !is_made_up(made_up);
    made_up -= is_loaded ? LOADED : 0;
    unw_word_t value = is_near(made_up, MADE_UP_SP)
                           ? made_up - MADE_UP_SP + walk->latest.stack_pointer
                           : made_up - MADE_UP_FP + walk->latest.frame_pointer;
    return is_loaded && read_memory(space, value, &value, false, walk) ? 0 : value;
}

static bool step_by_shortcut(struct walk *walk) {
    struct position *latest = &walk->latest;
    if (is_stub(latest->instruction_pointer)) {
        latest->instruction_pointer = stub_caller(latest->instruction_pointer);
        return latest->instruction_pointer;
    }
    const struct shortcut *shortcut = shortcut_from(latest->instruction_pointer);
    walk->needs_libunwind = shortcut->kind == SHORTCUT_NONE;
    if (shortcut->kind == SHORTCUT_NONE || shortcut->kind == SHORTCUT_END ||
        (shortcut->kind == SHORTCUT_GUESS &&
         latest->frame_pointer - latest->stack_pointer > LARGEST_GUESSED_FRAME))
        return false;
    *latest =
        (struct position){unsigned_address(real_value(walk, shortcut->caller.instruction_pointer)),
                          real_value(walk, shortcut->caller.stack_pointer),
                          real_value(walk, shortcut->caller.frame_pointer)};
    return latest->instruction_pointer;
}

/* Without a cursor, it takes shortcuts. */
static bool step(struct walk *walk, unw_cursor_t *cursor) {
    if (!cursor)
        return step_by_shortcut(walk);
    return (!walk->by_frame_records && step_by_rules(walk, cursor)) ||
           (KEEPS_FRAME_RECORDS && step_by_frame_record(walk));
}

static size_t list_callers(struct walk *walk, unw_cursor_t *cursor, uintptr_t *addresses,
                           size_t most) {
    const struct loaded_module *own = module_at(walk->first.instruction_pointer);
    size_t count = 0;
    walk->latest = walk->first;
    for (size_t steps = most * STEPS_PER_ADDRESS;
         own && steps && count < most && step(walk, cursor); steps--)
        if (!module_holds(own, walk->latest.instruction_pointer))
            addresses[count++] = walk->latest.instruction_pointer;
    return count;
}

__attribute__((noinline)) static size_t walk_from_caller(uintptr_t *addresses, size_t most) {
    struct position caller = {
        .instruction_pointer = (uintptr_t)__builtin_return_address(0),
        .stack_pointer = (uintptr_t)__builtin_dwarf_cfa(),
        .frame_pointer = *(uintptr_t *)__builtin_frame_address(0),
    };
    struct walk walk = {.first = caller};
    size_t count = list_callers(&walk, NULL, addresses, most);
    if (!walk.needs_libunwind)
        return count;
    unw_cursor_t cursor;
    return libunwind.begin(&cursor, space, &walk) < 0
               ? 0
               : list_callers(&walk, &cursor, addresses, most);
}

size_t stacks_capture(uintptr_t *addresses, size_t most) {
    if (!space || busy)
        return 0;
    __builtin_unwind_init(); /* saves all registers where the unwind rules find them */
    busy = true;
    size_t count = walk_from_caller(addresses, most);
    busy = false;
    return count;
}
