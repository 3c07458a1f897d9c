#include "lib/base/memory.h"
#include "tools/phprof/common/command.h"
#include "tools/phprof/common/output.h"

#include <string.h>

static const struct command *const commands[] = {
    &run_command,  &attach_command, &report_command, &html_command,    &export_command,
    &diff_command, &merge_command,  &top_command,    &control_command, &list_command,
};

static const char examples[] =
    "\n"
    "Examples:\n"
    "  phprof run -- ./app                     where the time goes, or hooks and marks\n"
    "  phprof run -s 'malloc,read' -- ./app    time these library functions\n"
    "  phprof run -p '*' -- ./app              time every function, with no rebuild\n"
    "  phprof attach 4242 --for 10s            the same for a program that is running\n"
    "  phprof report --view tree               show the newest run as a call tree\n"
    "  phprof html -o profile.html             the same run as a page\n"
    "\n"
    "`phprof COMMAND --help` has each command's options.\n";

static int print_overview(void) {
    struct buffer text = {0};
    buffer_add_text(&text, "Usage: phprof COMMAND [OPTION...]\n\n"
                           "Counts and times every call of a program's functions.\n\n"
                           "Commands:\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        buffer_printf(&text, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
    buffer_add_text(&text, examples);
    write_output(NULL, &text);
    return 0;
}

static const struct command *find_command(const char *name) {
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!strcmp(commands[i]->name, name))
            return commands[i];
    fail("unknown command '%s'; `phprof run PROGRAM` profiles a program, and `phprof --help` "
         "lists the commands",
         name);
}

int main(int argc, char **argv) {
    if (argc < 2)
        fail("no command given; see `phprof --help`");
    const char *first = argv[1];
    if (!strcmp(first, "--version") || !strcmp(first, "-V")) {
        print_text("phprof " PHPROF_VERSION "\n");
        return 0;
    }
    if (!strcmp(first, "help") && argc > 2) {
        print_text(find_command(argv[2])->help);
        return 0;
    }
    if (!strcmp(first, "help") || !strcmp(first, "--help") || !strcmp(first, "-h"))
        return print_overview();
    return command_run(find_command(first), argc - 1, argv + 1);
}
