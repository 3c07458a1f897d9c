#include "tools/phprof/sampler/address_space.h"

#include "tools/phprof/sampler/maps.h"

#include <sys/uio.h>

const struct region *space_region_at(const struct address_space *space, uint64_t address) {
    size_t count = COUNT_UP_TO(space->regions.items, space->regions.count, start, address);
    return count && address < space->regions.items[count - 1].end ? &space->regions.items[count - 1]
                                                                  : NULL;
}

static void add_users(const struct region *regions, size_t count, int change) {
    for (size_t i = 0; i < count; i++)
        if (regions[i].file)
            regions[i].file->users += change;
}

/* The kernel does not report what is unmapped, so a new region replaces what it overlaps. */
static void put_region(struct address_space *space, struct region region) {
    __auto_type all = &space->regions;
    size_t first = COUNT_UP_TO(all->items, all->count, end, region.start);
    size_t last = COUNT_UP_TO(all->items, all->count, start, region.end - 1);
    struct region pieces[3];
    size_t count = 0, after = all->count - last;
    if (first < last && all->items[first].start < region.start) {
        pieces[count] = all->items[first];
        pieces[count++].end = region.start;
    }
    pieces[count++] = region;
    if (first < last && all->items[last - 1].end > region.end) {
        pieces[count] = all->items[last - 1];
        pieces[count++].start = region.end;
    }
    all->count = first + count + after;
    while (all->capacity < all->count)
        all->items = mem_grow(all->items, &all->capacity, sizeof region);
    add_users(pieces, count, 1);
    add_users(all->items + first, last - first, -1);
    memmove(all->items + first + count, all->items + last, after * sizeof region);
    memcpy(all->items + first, pieces, count * sizeof region);
}

static uint64_t published(const struct address_space *space, uint64_t address) {
    uint64_t value = 0;
    for (size_t i = 0; space->board && i < LINEAGE && space->pids[i] && !value; i++)
        value = board_get(space->board, space->pids[i], address);
    return value;
}

static bool read_memory(const struct address_space *space, uint64_t address, void *bytes,
                        size_t size) {
    return process_vm_readv(space->pids[0], &(struct iovec){bytes, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

static bool ends_as_thunks(const struct address_space *space, uint64_t end) {
    char last[sizeof THUNKS_SIGNATURE];
    return read_memory(space, end - sizeof last, last, sizeof last) &&
           !memcmp(last, THUNKS_SIGNATURE, sizeof last);
}

/* The kernel joins neighbouring blocks into one mapping. */
static void mark_thunks(struct address_space *space, uint64_t start, uint64_t end) {
    for (uint64_t size; (size = published(space, start)) && size <= end - start; start += size)
        put_region(space, (struct region){start, start + size, .is_thunks = true});
    if (start < end && ends_as_thunks(space, end))
        put_region(space, (struct region){start, end, .is_thunks = true});
}

void space_map(struct address_space *space, const struct mapped_code *code) {
    struct region region = {.start = code->start, .end = code->end};
    region.file = code_file_for(space->files, space->pids[0], code, &region.bias);
    if (region.file && region.file->is_library)
        space->library = (struct region){region.bias, region.bias + code_file_end(region.file),
                                         region.bias, region.file, false};
    if (region_holds(&space->library, region.start)) {
        region.file = space->library.file;
        region.bias = space->library.bias;
    }
    put_region(space, region);
    if (region.file)
        space->has_hooks_or_marks |= region.file->has_hooks_or_marks;
    else
        mark_thunks(space, region.start, region.end);
}

void space_read_maps(struct address_space *space) {
    struct maps maps = {0};
    maps_read(&maps, space->pids[0]);
    ARRAY_EACH (entry, maps.entries)
        if (entry->protection & PROT_EXEC)
            space_map(space, &entry->mapped);
    maps_free(&maps);
}

void space_descend(struct address_space *space, const struct address_space *parent) {
    memcpy(space->pids + 1, parent->pids, (LINEAGE - 1) * sizeof *space->pids);
}

void space_copy_regions(struct address_space *space, const struct address_space *parent) {
    ARRAY_EACH (region, parent->regions)
        ARRAY_PUSH(space->regions, *region);
    add_users(space->regions.items, space->regions.count, 1);
    space->library = parent->library;
}

void space_clear(struct address_space *space) {
    add_users(space->regions.items, space->regions.count, -1);
    mem_free(space->regions.items);
    map_free(&space->call_sites);
    generated_free(&space->generated);
    *space =
        (struct address_space){space->files, space->board, {space->pids[0]}, .since = space->since};
}

/* For a process that could not reach the board, or whose entry there was overwritten. */
static uint64_t call_site_in_memory(const struct address_space *space, uint64_t stub) {
    int32_t distance;
    uint64_t site;
    return read_memory(space, stub + RETURN_STUB_DISTANCE_AT, &distance, sizeof distance) &&
                   read_memory(space, stub + RETURN_STUB_DISTANCE_FROM + distance, &site,
                               sizeof site)
               ? site
               : 0;
}

uint64_t space_call_site(struct address_space *space, uint64_t address) {
    uint64_t stub = address & -(uint64_t)RETURN_STUB_SIZE;
    uint64_t known = map_get(&space->call_sites, stub), site = published(space, stub);
    if (!site)
        site = known ? known : call_site_in_memory(space, stub);
    if (site && site != known)
        map_put(&space->call_sites, stub, site);
    return site;
}

/* A sample shows the instruction after the one that took the time, so the first does not count. */
uint64_t space_moved_function(const struct address_space *space, uint64_t address) {
    enum { LONGEST_COPY = 64 };
    for (uint64_t start = address - 1; address - start < LONGEST_COPY; start--) {
        uint64_t moved = published(space, start);
        if (moved >> 32 > address - start)
            return start + (int32_t)moved;
    }
    return 0;
}
