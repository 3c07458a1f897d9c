/* phprof control: steers a running program through its tables. */
#include "collector/tables/control.h"
#include "collector/run/load.h"
#include "tools/command.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char help[] =
    "Usage: phprof control PID pause|resume|reset\n"
    "\n"
    "Steers a process that is being profiled. It is never stopped or signalled.\n"
    "PID is the program's, or that of the `phprof run` that started it.\n"
    "\n"
    "  pause    record nothing for now\n"
    "  resume   record again, also after --paused\n"
    "  reset    forget the figures so far\n"
    "\n"
    "Example: profile ten seconds of a server that was started with --paused\n"
    "  phprof control 4242 resume; sleep 10; phprof control 4242 pause; phprof report\n";

static const char *const order_names[] = {"pause", "resume", "reset"};
static void (*const orders[])(struct tables_header *) = {control_pause, control_resume,
                                                         control_reset};

static void give_order(const char *path, unsigned order) {
    struct mapping tables = file_map(path, PROT_READ | PROT_WRITE, MAP_SHARED, SIZE_MAX);
    if (!tables.bytes)
        fail("%s: %s", path, file_error(errno));
    orders[order](tables.bytes);
    file_unmap(tables);
}

static int control(int argc, char **argv) {
    next_option(argc, argv, (const struct option[]){{0}}, false);
    if (argc - optind != 2 ||
        (isalpha((unsigned char)*argv[optind]) && isdigit((unsigned char)*argv[optind + 1])))
        fail("give a process id and then an order; see `phprof control --help`");
    size_t pid = option_number("PID", argv[optind]);
    unsigned order = option_choice("order", argv[optind + 1], order_names, COUNT_OF(order_names));
    if (pid > INT_MAX)
        fail("process %zu: %s", pid, strerror(ESRCH));
    struct buffer path = {0}, error = {0};
    if (!load_find_process((pid_t)pid, &path, NULL, &error))
        fail("%s", error.bytes);
    give_order(path.bytes, order);
    buffer_free(&path);
    return 0;
}

const struct command control_command = {"control", "pause, resume or reset a running program", help,
                                        control};
