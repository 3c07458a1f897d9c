/* Starts every file of the recorder. A compiler may call memset or memcpy to fill any structure,
 * and libc's would change vector registers. */
#pragma once

#include <stddef.h>

void *plain_memset(void *bytes, int value, size_t size);
void *plain_memcpy(void *to, const void *from, size_t size);

__asm__("memset = plain_memset\n"
        "memcpy = plain_memcpy");
