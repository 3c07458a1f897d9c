/* phprof run: sets the variables, starts the program, and concludes its run. */
#include "collector/runs/recovery.h"
#include "lib/base/files.h"
#include "lib/base/strings.h"
#include "tools/phprof/common/command.h"
#include "tools/phprof/common/program.h"
#include "tools/phprof/parameters/locate.h"
#include "tools/phprof/record/conclusion.h"
#include "tools/phprof/record/options.h"
#include "tools/phprof/run/child.h"
#include "tools/phprof/run/outcome.h"
#include "tools/phprof/run/preload.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help_start[] =
    "Usage: phprof run [OPTION...] [--] PROGRAM [ARGUMENT...]\n"
    "\n"
    "Profiles a program and its children, prints a summary, and ends as the program did.\n"
    "With no -s or -p it times the program's hooks and marks, or else gives an overview.\n"
    "\n"
    "Options, and the variables that do the same with LD_PRELOAD=libphprof.so:\n";

static const char help_end[] =
    "      --repeat N\n"
    "        make N runs, which `phprof diff` needs to tell a change from noise\n"
    "\n"
    "PATTERNS are globs with commas between them: NAME, NAME@MODULE, or @FILE with one a line.\n"
    "\n"
    "Examples:\n"
    "  phprof run -s 'malloc,sqlite3_*' -- sqlite3 shop.db .dump\n"
    "  phprof run -p '*' -x 'std::*' --sample -- ./app\n"
    "  phprof run --by malloc --by 'open=errno' --by 'parse=path/text' -- ./app\n"
    "  phprof run -p '*@libz' -o before --repeat 5 -- ./app\n"
    "  mpirun -np 8 phprof run -s 'MPI_*' -- ./solver\n";

static char help[HELP_SIZE];

__attribute__((constructor)) static void write_help(void) {
    options_write_help(help, help_start, help_end);
}

static bool is_flag_of(const struct setting *setting, char *const *word) {
    if (starts_with(*word, "--"))
        return !strcmp(*word + 2, setting->flag);
    return (!strcmp(*word, "-s") || !strcmp(*word, "-p")) && word[1];
}

/* With no options and no --, a flag after the program may have been meant for phprof. */
static void warn_of_late_flag(char *const *program) {
    for (char *const *word = program + 1; *word; word++)
        for (size_t i = 0; i < SETTING_COUNT; i++)
            if (is_flag_of(&setting_table[i], word))
                return warn_user("%s goes to %s; put phprof's own options before the program, "
                                 "or -- to say that there are none",
                                 *word, *program);
}

/* Puts the settings into the environment. Returns the number of repeats, or 0 for a single run. */
static size_t take_options(int argc, char **argv) {
    enum { OPTION_REPEAT = 256 };
    static const struct option own[] = {{"repeat", required_argument, NULL, OPTION_REPEAT}, {0}};
    size_t repeats = 0;
    while (options_next(argc, argv, own, true) != -1)
        if (!(repeats = option_number("--repeat", optarg)))
            fail("--repeat: '%s' is not at least 1", optarg);
    if (optind == argc)
        fail("no program given; see `phprof run --help`");
    if (optind == 1)
        warn_of_late_flag(argv + optind);
    return repeats;
}

static void print_and_clear(struct buffer *lines) {
    file_write(STDERR_FILENO, lines->bytes, lines->size);
    buffer_clear(lines);
}

struct plan {
    struct settings settings;
    uint32_t faults;
    struct buffer complaints;
    char *path;
    char *const *arguments;
    size_t repeats;
};

static struct sampling begin_run(struct plan *plan, size_t repeat, struct membership *membership,
                                 struct timekeeper *timekeeper) {
    struct buffer text = {0};
    membership_begin(membership, &plan->settings, environ, plan->path, repeat, &text);
    membership->first_is_command = true;
    membership->first_reports |= membership->rank < 0;
    membership->faults_told = plan->faults;
    struct sampling sampling = sampling_prepare(&plan->settings, membership);
    sampling.setup.is_steady = repeat;
    sampling_start(&sampling);
    if (membership->rank <= 0 && repeat <= 1) {
        print_and_clear(&plan->complaints);
        print_and_clear(&text);
        program_check(plan->path, sampling_is_wanted(&plan->settings));
    }
    *timekeeper = timekeeper_prepare(&plan->settings, membership);
    buffer_clear(&text);
    membership_spell(membership, &text);
    setenv(MEMBERSHIP_VARIABLE, text.bytes, true);
    buffer_free(&text);
    recovery_sweep();
    return sampling;
}

static struct child_end run_once(struct plan *plan, size_t repeat) {
    struct membership membership;
    struct timekeeper timekeeper;
    struct sampling sampling = begin_run(plan, repeat, &membership, &timekeeper);
    struct child_end end = child_run(plan->path, plan->arguments,
                                     !repeat || repeat == plan->repeats, &sampling, &timekeeper);
    if (end.start_error) {
        remove_run_if_empty(&membership.run);
        child_tidy(&end);
        sampling_tidy(&sampling);
        fail("cannot run %s: %s", plan->path, strerror(end.start_error));
    }
    outcome_record(&membership, plan->path, end.pid, end.status);
    timekeeper_stop(&timekeeper);
    struct buffer text = {0};
    sampling_conclude(&sampling, plan->settings.quiet ? NULL : &text);
    conclude_run(&membership, &plan->settings, plan->arguments, &text);
    buffer_free(&text);
    membership_free(&membership);
    child_tidy(&end);
    sampling_tidy(&sampling);
    return end;
}

/* Each repeat reads the same input, where that is a file. The first failure is the one reported. */
static int run_repeatedly(struct plan *plan) {
    off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    int status = 0;
    for (size_t repeat = 1; repeat <= plan->repeats; repeat++) {
        if (input_start >= 0)
            lseek(STDIN_FILENO, input_start, SEEK_SET);
        struct child_end end = run_once(plan, repeat);
        if (end.interrupted)
            return end.status;
        status = status ? status : end.status;
    }
    return status;
}

static int run(int argc, char **argv) {
    size_t repeats = take_options(argc, argv);
    struct plan plan = {
        .path = program_find(argv[optind]), .arguments = argv + optind, .repeats = repeats};
    preload_library();
    settings_init(&plan.settings);
    plan.faults = settings_read(&plan.settings, environ, &plan.complaints);
    locate_keys_of_program(&plan.settings.by, plan.path);
    int status = repeats > 1 ? run_repeatedly(&plan) : run_once(&plan, 0).status;
    settings_free(&plan.settings);
    buffer_free(&plan.complaints);
    mem_free(plan.path);
    return child_imitate(status);
}

const struct command run_command = {"run", "profile a program", help, run};
