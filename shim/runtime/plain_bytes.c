#include "shim/runtime/plain_bytes.h"

void *plain_memset(void *bytes, int value, size_t size) {
    for (size_t i = 0; i < size; i++)
        ((volatile unsigned char *)bytes)[i] = (unsigned char)value;
    return bytes;
}

void *plain_memcpy(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++)
        ((volatile unsigned char *)to)[i] = ((const unsigned char *)from)[i];
    return to;
}
