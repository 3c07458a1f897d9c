/* phprof attach: begins a run, leaves the work to the keeper, and prints the summary. */
#include "collector/runs/recovery.h"
#include "tools/phprof/attach/keeper.h"
#include "tools/phprof/parameters/locate.h"
#include "tools/phprof/record/aside.h"
#include "tools/phprof/record/conclusion.h"
#include "tools/phprof/record/library.h"
#include "tools/phprof/record/options.h"
#include "tools/phprof/sampler/proc.h"
#include "tools/phprof/tracer/tasks.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const char help_start[] =
    "Usage: phprof attach PID [OPTION...]\n"
    "\n"
    "Profiles a running process and its descendants until Ctrl-C or its end, then restores their\n"
    "code and prints a summary. With no -s or -p it gives an overview.\n"
    "\n"
    "Options:\n"
    "      --for TIME\n"
    "        detach after this long, such as 10s\n"
    "      --only\n"
    "        leave out the process's descendants\n";

static const char help_end[] =
    "\n"
    "Examples:\n"
    "  phprof attach 4242 --for 10s\n"
    "  phprof attach $(pgrep -o postgres) -p 'ExecutorRun,XLogFlush' -s fdatasync\n";

static char help[HELP_SIZE];

__attribute__((constructor)) static void write_help(void) {
    options_write_help(help, help_start, help_end);
}

static uint64_t option_length(const char *text) {
    struct buffer error = {0};
    uint64_t ns;
    if (!time_parse(text, &ns, &error))
        fail("--for: %s", error.bytes);
    if (!ns)
        fail("--for: '%s' is no time at all", text);
    return ns;
}

/* A thread's id stands for its process. */
static pid_t option_process(const char *text) {
    size_t number = option_number("PID", text);
    pid_t pid = number <= INT_MAX ? task_status((pid_t)number).process : 0;
    if (!proc_is_ours())
        fail("/proc is not mounted, or belongs to another pid namespace");
    if (!pid)
        fail("process %zu: %s", number, strerror(ESRCH));
    if (pid == getpid())
        fail("process %zu is this command", number);
    return pid;
}

static bool take_options(int argc, char **argv, struct assignment *assignment) {
    enum { OPTION_FOR = 256, OPTION_ONLY };
    static const struct option own[] = {{"for", required_argument, NULL, OPTION_FOR},
                                        {"only", no_argument, NULL, OPTION_ONLY},
                                        {0}};
    bool is_alone = false;
    for (int option; (option = options_next(argc, argv, own, false)) != -1;) {
        if (option == OPTION_FOR)
            assignment->length_ns = option_length(optarg);
        is_alone |= option == OPTION_ONLY;
    }
    if (argc - optind != 1)
        fail("give one PID; see `phprof attach --help`");
    assignment->first = option_process(argv[optind]);
    return is_alone;
}

static void begin_run(struct assignment *assignment, bool is_alone) {
    struct buffer lines = {0};
    settings_init(&assignment->settings);
    settings_read(&assignment->settings, environ, &lines);
    file_write(STDERR_FILENO, lines.bytes, lines.size);
    locate_keys_of_process(&assignment->settings.by, assignment->first);
    membership_begin(&assignment->membership, &assignment->settings, (char *[]){NULL},
                     proc_status(assignment->first).name, 0, &lines);
    if (!assignment->membership.run.identity)
        fail("cannot write to %s; choose another folder with -o", assignment->settings.output);
    assignment->membership.first_reports = true;
    assignment->membership.is_alone = is_alone;
    buffer_free(&lines);
    recovery_sweep();
}

/* Returns the keeper's status, as waitpid gives it. */
static int run_keeper(struct assignment *assignment) {
    int ends[2], status = 0, signals = end_signals_open();
    signal(SIGCHLD, SIG_DFL);
    pid_t keeper = socket_pair_open(ends) ? fork() : -1;
    if (keeper < 0)
        fail("cannot start a process: %s", strerror(errno));
    if (!keeper)
        keeper_work(assignment, ends[1]);
    close(ends[1]);
    poll((struct pollfd[]){{ends[0], POLLIN, 0}, {signals, POLLIN, 0}}, 2, -1);
    close(ends[0]);
    waitpid(keeper, &status, 0);
    return status;
}

static int attach(int argc, char **argv) {
    struct assignment assignment = {0};
    bool is_alone = take_options(argc, argv, &assignment);
    assignment.library = library_find();
    begin_run(&assignment, is_alone);
    int status = run_keeper(&assignment);
    struct buffer text = {0};
    if (WIFSIGNALED(status))
        warn_user("could not detach (%s); attaching again tidies up", strsignal(WTERMSIG(status)));
    if (status)
        remove_run_if_empty(&assignment.membership.run);
    else
        conclude_run(&assignment.membership, &assignment.settings, (char *[]){argv[optind], NULL},
                     &text);
    buffer_free(&text);
    membership_free(&assignment.membership);
    settings_free(&assignment.settings);
    free(assignment.library);
    return status ? EXIT_BAD_INPUT : 0;
}

const struct command attach_command = {"attach", "profile a running process", help, attach};
