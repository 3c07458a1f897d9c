/* Copies names, functions and call sites into the tables when they are first seen, so the tables
 * stay whole when a file is rebuilt or deleted. Use these only inside the guard. */
#pragma once

#include "shim/registry.h"

/* These return 0 when there is no room. */
table_ref function_ref(struct function_record *function);
table_ref call_ref(struct call_entry call);
table_ref string_ref(const char *text);
table_ref record_ref(const void *record, size_t size);
struct place place_of(uintptr_t address);

void entries_note_unload(struct module_file *file);
