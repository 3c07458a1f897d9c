/* libunwind unwinds the thread as if it were another process's. Its own way takes the loader's
 * lock, which this or a waiting thread may hold, and keeps a pipe open to test addresses. */
#include "shim/modules/stacks.h"

#include "cpu.h"
#include "lib/base/on_demand.h"
#include "shim/arch/return_stubs.h"
#include "shim/modules/module.h"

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
    STEPS_PER_ADDRESS = 8, /* stubs and the recorder have frames too */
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

struct walk {
    struct position first, latest;
    bool by_frame_records;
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

static int read_memory(unw_addr_space_t unused, unw_word_t address, unw_word_t *value, int write,
                       void *walk) {
    (void)unused;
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

static int find_function(unw_addr_space_t in, unw_word_t address, unw_proc_info_t *function,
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
static void create_space(void) {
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
}

const char *stacks_prepare(void) {
    const char *failure = space ? NULL : load();
    if (!failure && !space)
        create_space();
    return failure;
}

void stacks_forget(void) {
    if (space && !busy)
        libunwind.flush_cache(space, 0, 0);
}

/* libunwind 1.6 cannot read the rules of a function that signs its return address, and stays
 * where it is. Later ones leave the signature on. */
static bool is_caller(const struct walk *walk, struct position next) {
    uintptr_t address = next.instruction_pointer;
    return address && address == unsigned_address(address) &&
           (address != walk->latest.instruction_pointer ||
            next.stack_pointer != walk->latest.stack_pointer);
}

static bool step_by_rules(struct walk *walk, unw_cursor_t *cursor) {
    struct position next = {0};
    if (libunwind.step(cursor) <= 0)
        return false;
    libunwind.get_register(cursor, UNW_REG_IP, &next.instruction_pointer);
    libunwind.get_register(cursor, UNW_REG_SP, &next.stack_pointer);
    libunwind.get_register(cursor, DWARF_FRAME_POINTER, &next.frame_pointer);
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
    walk->latest.instruction_pointer = is_stub(address) ? stub_caller(address) : address;
    walk->latest.frame_pointer = outer;
    return address;
}

static bool step(struct walk *walk, unw_cursor_t *cursor) {
    return (!walk->by_frame_records && step_by_rules(walk, cursor)) ||
           (KEEPS_FRAME_RECORDS && step_by_frame_record(walk));
}

__attribute__((noinline)) static size_t walk_from_caller(uintptr_t *addresses, size_t most) {
    struct position caller = {
        .instruction_pointer = (uintptr_t)__builtin_return_address(0),
        .stack_pointer = (uintptr_t)__builtin_dwarf_cfa(),
        .frame_pointer = *(uintptr_t *)__builtin_frame_address(0),
    };
    struct walk walk = {.first = caller, .latest = caller};
    const struct loaded_module *own = module_at(caller.instruction_pointer);
    unw_cursor_t cursor;
    if (!own || libunwind.begin(&cursor, space, &walk) < 0)
        return 0;
    size_t count = 0;
    for (size_t steps = most * STEPS_PER_ADDRESS; steps && count < most && step(&walk, &cursor);
         steps--)
        if (!module_holds(own, walk.latest.instruction_pointer))
            addresses[count++] = walk.latest.instruction_pointer;
    return count;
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
