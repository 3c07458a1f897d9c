#include "shim/detours/stubs.h"

#include "cpu.h"
#include "shim/modules/entries.h"
#include "shim/modules/runtimes.h"
#include "shim/runtime/guard.h"
#include "shim/storage/board.h"
#include "shim/storage/notes.h"

#include <sys/mman.h>

enum { STUBS_AT_ONCE = 8192 }; /* whole pages of stubs, and of sites, at every page size */

/* Stubs by call site, in open addressing. The recorder reads it without a lock, so an old table is
 * never freed. A reader that races with a change finds nothing, and then takes the lock. */
static struct lookup {
    size_t mask;
    uint32_t stubs[];
} * lookup;

/* These count the assembly's stubs first, and then the room's. A free stub has no site. */
static size_t ready = STUB_COUNT, next_to_try = 1, used;
static uint32_t unloads_at_last_sweep;
static bool cannot_grow;

static uint32_t nth_stub(size_t nth) {
    size_t first_in_room = ((uintptr_t)stub_room - (uintptr_t)return_stubs) / STUB_SIZE;
    return (uint32_t)(nth < STUB_COUNT ? nth : first_in_room + nth - STUB_COUNT);
}

static uintptr_t site_of(uint32_t stub) {
    return stub_caller(stub_address(stub));
}

static void set_site(uint32_t stub, uintptr_t site) {
    for (size_t copy = 0; copy < STUB_CALLER_COPIES; copy++)
        stub_site(stub_address(stub))->copies[copy] = site;
}

static uint32_t known_stub(uintptr_t site) {
    const struct lookup *in = __atomic_load_n(&lookup, __ATOMIC_ACQUIRE);
    for (uint64_t slot = map_mix(site, 0); in; slot++) {
        uint32_t stub = __atomic_load_n(&in->stubs[slot & in->mask], __ATOMIC_ACQUIRE);
        if (!stub || site_of(stub) == site)
            return stub;
    }
    return 0;
}

static void lookup_add(struct lookup *to, uint32_t stub) {
    uint64_t slot = map_mix(site_of(stub), 0);
    while (to->stubs[slot & to->mask])
        slot++;
    __atomic_store_n(&to->stubs[slot & to->mask], stub, __ATOMIC_RELEASE);
}

static void lookup_make_room(void) {
    enum { LEAST_SLOTS = 256 };
    size_t slots = lookup ? lookup->mask + 1 : 0;
    if (2 * used < slots)
        return;
    size_t more = slots ? 2 * slots : LEAST_SLOTS;
    struct lookup *larger = mem_zeroed(1, sizeof *larger + more * sizeof *larger->stubs);
    larger->mask = more - 1;
    for (size_t slot = 0; slot < slots; slot++)
        if (lookup->stubs[slot])
            lookup_add(larger, lookup->stubs[slot]);
    __atomic_store_n(&lookup, larger, __ATOMIC_RELEASE);
}

/* No call can return to code that is gone, and each thread drops its edges from there before its
 * next event. */
static void free_unloaded(void) {
    unloads_at_last_sweep = modules_unloaded;
    for (size_t slot = 0; slot <= lookup->mask; slot++)
        __atomic_store_n(&lookup->stubs[slot], 0, __ATOMIC_RELAXED);
    used = 0;
    for (size_t nth = 1; nth < ready; nth++) {
        if (module_at(site_of(nth_stub(nth)))) {
            lookup_add(lookup, nth_stub(nth));
            used++;
        } else {
            set_site(nth_stub(nth), 0);
        }
    }
    next_to_try = 1;
}

bool code_seal(char *start, size_t size) {
    __builtin___clear_cache(start, start + size);
    return mprotect(start, size, PROT_READ | PROT_EXEC) == 0;
}

static bool write_more(void) {
    size_t first = ready - STUB_COUNT, size = (size_t)STUBS_AT_ONCE * STUB_SIZE;
    char *code = stub_room + first * STUB_SIZE;
    struct stub_site *sites = room_sites + first;
    if (first == ROOM_STUB_COUNT ||
        mprotect(sites, STUBS_AT_ONCE * sizeof *sites, PROT_READ | PROT_WRITE) != 0 ||
        mprotect(code, size, PROT_READ | PROT_WRITE) != 0)
        return false;
    for (size_t i = 0; i < STUBS_AT_ONCE; i++)
        cpu_copy_stub(code + i * STUB_SIZE, return_stubs, sites[i].copies);
    if (!code_seal(code, size))
        return false;
    ready += STUBS_AT_ONCE;
    return true;
}

static bool are_exhausted(void) {
    return cannot_grow && next_to_try == ready && unloads_at_last_sweep == modules_unloaded;
}

static uint32_t free_stub(void) {
    while (!are_exhausted()) {
        if (next_to_try < ready && !site_of(nth_stub(next_to_try)))
            return nth_stub(next_to_try++);
        if (next_to_try < ready)
            next_to_try++;
        else if (unloads_at_last_sweep != modules_unloaded)
            free_unloaded();
        else
            cannot_grow = !write_more();
    }
    note("there is no room for more call sites: calls from the later ones are counted, but not "
         "timed");
    return 0;
}

static uint32_t assign_anywhere(uintptr_t site) {
    if (!cpu_allows_stubs()) {
        note("this kernel's signed return addresses are too short: symbols and patched functions "
             "are counted, but not timed");
        return 0;
    }
    uint32_t stub = known_stub(site);
    if (stub)
        return stub;
    lookup_make_room();
    stub = free_stub();
    if (stub) {
        set_site(stub, site);
        board_publish((const void *)stub_address(stub), site);
        lookup_add(lookup, stub);
        used++;
    }
    return stub;
}

uint32_t stub_assign(uintptr_t site) {
    return site_tolerates_stub(site) ? assign_anywhere(site) : 0;
}

struct request {
    uintptr_t site;
    bool insists;
    uint32_t stub;
};

static void assign(void *argument) {
    struct request *request = argument;
    request->stub = (request->insists ? assign_anywhere : stub_assign)(request->site);
}

uint32_t stub_find(uintptr_t site, bool insists) {
    struct request request = {site, insists, known_stub(site)};
    if (!request.stub && !are_exhausted())
        guarded(assign, &request);
    return request.stub;
}
