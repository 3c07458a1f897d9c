#include "tools/phprof/common/command.h"

#include "lib/base/strings.h"
#include "lib/text/message.h"
#include "tools/phprof/common/output.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_OPTIONS = 32 };

static const struct command *running;

int command_run(const struct command *command, int argc, char **argv) {
    running = command;
    return command->run(argc, argv);
}

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments) {
    struct buffer line = {0};
    message_vadd(&line, format, arguments);
    fputs(line.bytes, stderr);
    buffer_free(&line);
}

void warn_user(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    fflush(NULL);
    _Exit(EXIT_BAD_INPUT); /* not exit, where a leak checker would blame the unfinished work */
}

static _Noreturn void refuse_option(const char *problem, const char *word) {
    char letter[] = {'-', (char)optopt, 0};
    bool is_short = optopt > 0 && optopt <= CHAR_MAX && !starts_with(word, "--");
    fail("%s '%s'; see `phprof %s --help`", problem, is_short ? letter : word, running->name);
}

int next_option(int argc, char **argv, const struct option *options, bool in_order) {
    struct option all[MOST_OPTIONS + 2] = {{"help", no_argument, NULL, 'h'}};
    char letters[2 * MOST_OPTIONS + 4] = "+:h", *end = strchr(letters, 0);
    for (size_t i = 0; i < MOST_OPTIONS && options[i].name; i++) {
        all[i + 1] = options[i];
        if (options[i].val > CHAR_MAX || !isalpha(options[i].val))
            continue;
        *end++ = (char)options[i].val;
        if (options[i].has_arg == required_argument)
            *end++ = ':';
    }
    int option = getopt_long(argc, argv, in_order ? letters : letters + 1, all, NULL);
    if (option == '?')
        refuse_option("unknown option", argv[optind - 1]);
    if (option == ':')
        refuse_option("a value must follow", argv[optind - 1]);
    if (option == 'h') {
        print_text(running->help);
        exit(0);
    }
    return option;
}

unsigned option_choice(const char *option, const char *value, const char *const *names,
                       size_t count) {
    for (unsigned i = 0; i < count; i++)
        if (!strcmp(value, names[i]))
            return i;
    struct buffer choices = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&choices, "%s%s", !i ? "" : i + 1 < count ? ", " : " or ", names[i]);
    fail("%s: '%s' is not %s", option, value, buffer_text(&choices));
}

size_t option_number(const char *option, const char *value) {
    char *end;
    errno = 0;
    size_t number = strtoul(value, &end, 10);
    if (!isdigit((unsigned char)*value) || *end || errno)
        fail("%s: '%s' is not a whole number", option, value);
    return number;
}
