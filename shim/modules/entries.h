/* Copies names, functions and call sites into the tables when they are first seen, so the tables
 * stay whole when a file is rebuilt or deleted. Use these only inside the guard. */
#pragma once

#include "shim/modules/registry.h"

/* These return 0 when there is no room. */
table_ref function_ref(struct function_record *function);
table_ref call_ref(struct call_entry call);
struct place place_of(uintptr_t address);

/* Adds them to the function's entry, if it has one by now. */
void entries_record_twins(const struct function_record *function);

/* How many modules have gone, whose addresses may be used again. Needs no guard. */
extern HIDDEN uint32_t modules_unloaded;
void entries_note_unload(struct module_file *file);
