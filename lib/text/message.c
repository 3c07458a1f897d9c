#include "lib/text/message.h"

#include "lib/text/escape.h"

void message_vadd(struct buffer *lines, const char *format, va_list arguments) {
    struct buffer raw = {0};
    buffer_vprintf(&raw, format, arguments);
    buffer_add_text(lines, "phprof: ");
    escape_terminal(lines, buffer_text(&raw));
    buffer_add_text(lines, "\n");
    buffer_free(&raw);
}

void message_add(struct buffer *lines, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    message_vadd(lines, format, arguments);
    va_end(arguments);
}
