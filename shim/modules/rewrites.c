#include "shim/modules/rewrites.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

bool rewrites_are_postponed;

struct listed {
    struct rewrite rewrite;
    const struct journal *journal;
    ARRAY(struct rewrite_edit) edits;
    ARRAY(struct rewrite_move) ways_in, ways_out;
};

static ARRAY(struct listed *) list;
static uint64_t *last_link;

void code_change_free(struct code_change *change) {
    mem_free(change->edits.items);
    mem_free(change->ways_out.items);
}

void rewrites_begin(uint64_t *head) {
    *head = 0;
    last_link = head;
    while (list.count) {
        struct listed *listed = list.items[--list.count];
        mem_free(listed->edits.items);
        mem_free(listed->ways_in.items);
        mem_free(listed->ways_out.items);
        mem_free(listed);
    }
}

static void add_edits(struct listed *listed, uintptr_t address, const uint8_t *bytes, size_t size) {
    struct rewrite_edit edit;
    for (size_t done = 0; done < size; done += edit.size) {
        edit = (struct rewrite_edit){address + done, MIN(size - done, sizeof edit.after), {0}, {0}};
        memcpy(edit.before, (const void *)edit.address, edit.size);
        memcpy(edit.after, bytes + done, edit.size);
        ARRAY_PUSH(listed->edits, edit);
    }
}

static bool ends_writable(const struct loaded_module *module) {
    const Elf64_Phdr *last = module->segments + module->segment_count - 1;
    const Elf64_Phdr *sealed = module_segment(module, PT_GNU_RELRO);
    while (last->p_type != PT_LOAD)
        last--;
    return last->p_flags & PF_W &&
           (!sealed || sealed->p_vaddr + sealed->p_memsz < last->p_vaddr + last->p_memsz);
}

/* Nothing else tells a library from itself loaded again, so it gets a mark past its data. */
static void add_mark(struct listed *listed, const struct loaded_module *module) {
    uintptr_t *mark = (uintptr_t *)roundup(module->end, sizeof *mark);
    if (module->is_program || module->is_loader || (uintptr_t)mark % getpagesize() == 0 ||
        !ends_writable(module))
        return;
    *mark = (uintptr_t)module;
    add_edits(listed, (uintptr_t)mark, (const uint8_t *)mark, sizeof *mark);
}

/* Another module may take this one's place before the library hears of it. Its header and its
 * notes, which hold the build id, tell them apart. */
static struct listed *listed_for(const struct loaded_module *module) {
    enum { MOST_NOTE_BYTES = 128 };
    struct listed *listed = mem_zeroed(1, sizeof *listed);
    listed->journal = module->journal;
    for (const Elf64_Phdr *segment = module->segments;
         segment < module->segments + module->segment_count; segment++) {
        uintptr_t start = module->bias + segment->p_vaddr;
        if (segment->p_type == PT_NOTE)
            add_edits(listed, start, (const uint8_t *)start,
                      MIN(segment->p_filesz, MOST_NOTE_BYTES));
        else if (segment->p_type == PT_LOAD && !segment->p_offset && segment->p_flags & PF_R)
            add_edits(listed, start, (const uint8_t *)start, sizeof(Elf64_Ehdr));
    }
    add_mark(listed, module);
    return listed;
}

#define LIST_OF(array) ((struct rewrite_list){(uintptr_t)(array).items, (array).count})

static void publish(struct listed *listed) {
    listed->rewrite.edits = LIST_OF(listed->edits);
    listed->rewrite.ways_in = LIST_OF(listed->ways_in);
    listed->rewrite.ways_out = LIST_OF(listed->ways_out);
    ARRAY_PUSH(list, listed);
    __atomic_store_n(last_link, (uintptr_t)&listed->rewrite, __ATOMIC_RELEASE);
    last_link = &listed->rewrite.next;
}

void rewrites_add(const struct loaded_module *module, const struct code_change *change) {
    if (!change->edits.count)
        return;
    struct listed *listed = listed_for(module);
    ARRAY_EACH (edit, change->edits)
        add_edits(listed, edit->address, edit->bytes, edit->size);
    ARRAY_EACH (move, change->ways_out)
        ARRAY_PUSH(listed->ways_out, *move);
    ARRAY_EACH (origin, module->origins)
        if (!origin->is_way_in && change->ways_out.count)
            ARRAY_PUSH(listed->ways_in, (struct rewrite_move){module->start + origin->original,
                                                              module->thunks + origin->place});
    publish(listed);
}

void rewrites_add_filling(const struct loaded_module *module, uintptr_t start, const uint8_t *bytes,
                          size_t size) {
    struct listed *listed = listed_for(module);
    listed->rewrite.is_lasting = true;
    add_edits(listed, start, bytes, size);
    publish(listed);
}

void rewrites_note_unload(const struct journal *journal) {
    ARRAY_EACH (listed, list)
        if ((*listed)->journal == journal)
            __atomic_store_n(&(*listed)->rewrite.is_void, true, __ATOMIC_SEQ_CST);
}
