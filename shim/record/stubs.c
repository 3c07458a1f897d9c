#include "shim/record/stubs.h"

#include "cpu.h"
#include "shim/record/guard.h"
#include "shim/run/notes.h"

uintptr_t stub_callers[STUB_CALLER_COPIES * STUB_COUNT];
extern HIDDEN const struct diversion *thunk_diversions[THUNK_COUNT];
const struct diversion *thunk_diversions[THUNK_COUNT];

/* Stubs by call site, chained, so that the recorder can look one up without a lock. */
static uint16_t first_stub[STUB_COUNT / 16], next_stub[STUB_COUNT];
static size_t stubs_used = 1, thunks_used;

static uint16_t *chain_of(uintptr_t site) {
    return &first_stub[map_mix(site, 0) % COUNT_OF(first_stub)];
}

static uint16_t known_stub(uintptr_t site) {
    uint16_t stub = __atomic_load_n(chain_of(site), __ATOMIC_ACQUIRE);
    while (stub && stub_callers[stub] != site)
        stub = next_stub[stub];
    return stub;
}

static bool has_unwind_entry(const struct unwind_index *index, uintptr_t address) {
    size_t low = 0, high = index->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if ((intptr_t)index + index->table[middle].start <= (intptr_t)address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return false;
    /* An entry's 32-bit words are its length, its CIE, and usually a relative start and a size. */
    const int32_t *entry = (const int32_t *)((intptr_t)index + index->table[low - 1].entry);
    intptr_t start = (intptr_t)index + index->table[low - 1].start;
    return (intptr_t)&entry[2] + entry[2] != start || (intptr_t)address - start < entry[3];
}

/* Runtimes that walk their own stacks (JIT compilers, V8's builtins, Go) would stumble over a stub.
 * Their code is in no module, or has no unwind entry while the compiled code around it has. The
 * loader is left out too, since LeakSanitizer knows its allocations by their return address. */
static bool tolerates_stubs(uintptr_t site) {
    enum { START_FILES_ENTRIES = 8 };
    const struct loaded_module *module = module_at(site);
    if (!module || module->is_loader)
        return false;
    if (module->is_libc)
        return true; /* where a coroutine returns to, there is no entry */
    const struct unwind_index *index = module_unwind_index(module);
    if (index && index->count > START_FILES_ENTRIES)
        return has_unwind_entry(index, site - 1);
    const struct elf_file *elf = module->is_program ? module_elf(module) : NULL;
    return !elf || !elf_file_is_go(elf);
}

uint16_t stub_assign(uintptr_t site) {
    if (!cpu_allows_stubs()) {
        note("this kernel's signed return addresses are too short: symbols and patched functions "
             "are counted, but not timed");
        return 0;
    }
    if (!tolerates_stubs(site))
        return 0;
    uint16_t stub = known_stub(site);
    if (stub)
        return stub;
    if (stubs_used == STUB_COUNT) {
        note("more than %d call sites: calls from the later ones are counted, but not timed",
             STUB_COUNT - 1);
        return 0;
    }
    stub = (uint16_t)stubs_used++;
    for (size_t copy = 0; copy < STUB_CALLER_COPIES; copy++)
        stub_callers[copy * STUB_COUNT + stub] = site;
    next_stub[stub] = *chain_of(site);
    __atomic_store_n(chain_of(site), stub, __ATOMIC_RELEASE);
    return stub;
}

static void assign(void *site) {
    *(uintptr_t *)site = stub_assign(*(uintptr_t *)site);
}

uint16_t stub_find(uintptr_t site) {
    uint16_t stub = known_stub(site);
    return stub || stubs_used == STUB_COUNT || !guarded(assign, &site) ? stub : (uint16_t)site;
}

bool thunk_assign(struct diversion *diversion) {
    if (thunks_used == THUNK_COUNT) {
        note("more than %d references to symbols: calls through the later ones are not counted",
             THUNK_COUNT);
        return false;
    }
    size_t thunk = thunks_used++;
    thunk_diversions[thunk] = diversion;
    diversion->thunk = (uintptr_t)thunks + thunk * THUNK_SIZE;
    return true;
}

const struct diversion *thunk_diversion(uintptr_t address) {
    uintptr_t offset = address - (uintptr_t)thunks;
    return offset < (uintptr_t)THUNK_COUNT * THUNK_SIZE && offset % THUNK_SIZE == 0
               ? thunk_diversions[offset / THUNK_SIZE]
               : NULL;
}
