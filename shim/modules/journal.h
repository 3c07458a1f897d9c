/* Every edit to a module's code or slots goes through its journal, which can undo it. Use these
 * only inside the guard. */
#pragma once

#include "shim/modules/module_write.h"
#include "shim/modules/rewrites.h"

bool journal_write(struct module_writer *writer, const void *word, uintptr_t value);
/* No other thread may be running that code, unless rewrites are postponed. */
bool journal_edit_code(const struct loaded_module *module, const struct code_change *change);
/* Takes over pages that edits lead to. They last as long as the module. */
void journal_keep_pages(const struct loaded_module *module, void *start, size_t size);

/* Puts back each word that the program has not changed since, but leaves an attached process's code
 * to the command. The pages stay, since calls may be under way there. */
void journal_undo(const struct loaded_module *module);

struct journal *journal_new(void);
/* Once the module has been unloaded. */
void journal_free(struct journal *journal);
