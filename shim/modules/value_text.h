/* The text of a value that is a pointer. Use these only inside the guard. */
#pragma once

#include "collector/tables/value_tables.h"

/* What the pointer leads to, which need not be readable, or stay so. */
void value_read_text(uintptr_t address, char text[VALUE_TEXT_SIZE]);
/* The same for text that is known to be readable. */
void value_copy_text(const char *from, char text[VALUE_TEXT_SIZE]);

/* SYMBOL, SYMBOL+0x10 or MODULE+0x10; empty if the address lies in no module. */
void value_name_address(uintptr_t address, char text[VALUE_TEXT_SIZE]);
