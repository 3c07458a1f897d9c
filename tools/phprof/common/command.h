/* What every subcommand shares: options and failure. */
#pragma once

#include <getopt.h>
#include <stdbool.h>
#include <stddef.h>

#define PHPROF_VERSION "1.0.0"

enum { EXIT_GATE_FAILED = 1, EXIT_BAD_INPUT = 2 };

/* Declare each below, and list it in main.c. */
struct command {
    const char *name;
    const char *summary;               /* one line for `phprof --help` */
    const char *help;                  /* usage, options and examples */
    int (*run)(int argc, char **argv); /* argv[0] is the subcommand's name */
};

extern const struct command run_command, attach_command, report_command, html_command,
    export_command, diff_command, merge_command, top_command, control_command, list_command;

int command_run(const struct command *command, int argc, char **argv);

/* One line on stderr, "phprof: ...", escaped for the terminal. fail then exits with status 2. */
void warn_user(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* getopt_long that deals with -h, --help and bad options itself, and returns -1 at the end. An
 * option whose value is a letter also has that short form. `in_order` stops at an operand. */
int next_option(int argc, char **argv, const struct option *options, bool in_order);

/* These fail, naming `option`, on a bad value. */
unsigned option_choice(const char *option, const char *value, const char *const *names,
                       size_t count);
size_t option_number(const char *option, const char *value);
