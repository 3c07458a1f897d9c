#include "shim/modules/journal.h"
#include "shim/runtime/attached.h"

#include <limits.h>
#include <sys/mman.h>

/* A slot in data need not be aligned. */
typedef uintptr_t any_word __attribute__((aligned(1), may_alias));

struct change {
    const any_word *word;
    uintptr_t before, after;
};

struct pages {
    void *start;
    size_t size;
};

struct journal {
    ARRAY(struct change) changes;
    ARRAY(struct pages) pages;
};

struct journal *journal_new(void) {
    return mem_zeroed(1, sizeof(struct journal));
}

static void make_room(struct journal *journal, size_t more) {
    while (journal->changes.capacity < journal->changes.count + more)
        journal->changes.items =
            mem_grow(journal->changes.items, &journal->changes.capacity, sizeof(struct change));
}

bool journal_write(struct module_writer *writer, const void *word, uintptr_t value) {
    struct journal *journal = writer->module->journal;
    struct change change = {word, *(const any_word *)word, value};
    make_room(journal, 1);
    if (!module_write(writer, word, value))
        return false;
    ARRAY_PUSH(journal->changes, change);
    return true;
}

static bool write_edit(struct module_writer *writer, const struct edit *edit) {
    for (uintptr_t at = edit->address, end = at + edit->size; at < end;) {
        const uintptr_t *word = (const uintptr_t *)(at & -sizeof *word);
        uintptr_t value = *word;
        for (; at < end && at < (uintptr_t)(word + 1); at++) {
            unsigned shift = CHAR_BIT * (at - (uintptr_t)word);
            value &= ~((uintptr_t)UINT8_MAX << shift);
            value |= (uintptr_t)edit->bytes[at - edit->address] << shift;
        }
        if (!(is_attached ? module_write : journal_write)(writer, word, value))
            return false;
    }
    __builtin___clear_cache((char *)edit->address, (char *)edit->address + edit->size);
    return true;
}

/* The room is made first, since the code may be libc's, which must not run half patched. */
bool journal_edit_code(const struct loaded_module *module, const struct code_change *change) {
    if (is_attached)
        rewrites_add(module, change);
    if (rewrites_are_postponed)
        return true;
    const struct edit *edits = change->edits.items;
    size_t count = change->edits.count;
    make_room(module->journal, count * (sizeof edits->bytes / sizeof(uintptr_t) + 1));
    struct module_writer writer = {.module = module};
    size_t written = 0;
    while (written < count && write_edit(&writer, &edits[written]))
        written++;
    module_writer_close(&writer);
    return written == count;
}

void journal_keep_pages(const struct loaded_module *module, void *start, size_t size) {
    ARRAY_PUSH(module->journal->pages, (struct pages){start, size});
}

void journal_undo(const struct loaded_module *module) {
    struct module_writer writer = {.module = module};
    struct journal *journal = module->journal;
    while (journal->changes.count) {
        const struct change *change = &journal->changes.items[--journal->changes.count];
        if (*change->word == change->after && module_write(&writer, change->word, change->before))
            __builtin___clear_cache((char *)change->word, (char *)(change->word + 1));
    }
    module_writer_close(&writer);
}

void journal_free(struct journal *journal) {
    rewrites_note_unload(journal);
    ARRAY_EACH (pages, journal->pages)
        munmap(pages->start, pages->size);
    mem_free(journal->changes.items);
    mem_free(journal->pages.items);
    mem_free(journal);
}
