/* Every edit to a module's code or slots goes through its journal, which can undo it. Use these
 * only inside the guard. */
#pragma once

#include "shim/arch/emit.h"
#include "shim/modules/module_write.h"

bool journal_write(struct module_writer *writer, const void *word, uintptr_t value);
/* No other thread may be running that code. */
bool journal_edit_code(const struct loaded_module *module, const struct edit *edits, size_t count);
/* Takes over pages that edits lead to. They last as long as the module. */
void journal_keep_pages(const struct loaded_module *module, void *start, size_t size);

/* Puts back each word that the program has not changed since. No other thread may be within the
 * edited instructions. The pages stay, since calls may be under way there. */
void journal_undo(const struct loaded_module *module);

struct journal *journal_new(void);
/* Once the module has been unloaded. */
void journal_free(struct journal *journal);
