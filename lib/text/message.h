/* The lines that phprof writes to stderr. */
#pragma once

#include "lib/base/buffer.h"

/* Appends one line, "phprof: ...", that is safe for a terminal. */
void message_add(struct buffer *lines, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void message_vadd(struct buffer *lines, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
