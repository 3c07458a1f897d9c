#include "tools/phprof/common/command.h"
#include "tools/phprof/common/input.h"
#include "tools/phprof/top/batch.h"
#include "tools/phprof/top/terminal.h"

#include <stdlib.h>

static const char help[] =
    "Usage: phprof top [OPTION...] [PID|PATH]\n"
    "\n"
    "Shows a running program's calls a second, share of time and percentiles, for each interval.\n"
    "A process stands for its whole run. The default is the newest run in phprof.out.\n"
    "\n"
    "  -b, --batch             print each interval as text, until the run ends\n"
    "  -n, --count N           with --batch: stop after N intervals\n"
    "  -d, --delay SECONDS     between updates (default 1)\n"
    "  -s, --sort KEY          as for report; the default is the share\n"
    "      --filter TEXT       only names that contain this, or match it as a glob\n" PROCESS_HELP
    "\n"
    "Keys: q quits, s sorts by the next column, / filters, Esc clears the filter, p pauses the\n"
    "display, c shows the figures since the start, and the arrows scroll.\n"
    "\n"
    "Examples:\n"
    "  phprof top                            the newest run\n"
    "  phprof top -s p99 \"$(pidof -s app)\"   the worst tails of a server\n"
    "  phprof top --batch -d 10 >> top.log   a log, without a terminal\n";

static const double SHORTEST_DELAY_S = 0.05, LONGEST_DELAY_S = 3600;

static double parse_delay(const char *value) {
    char *end;
    double seconds = strtod(value, &end);
    if (*end || !(seconds >= SHORTEST_DELAY_S && seconds <= LONGEST_DELAY_S))
        fail("--delay: '%s' is not from %g to %g seconds", value, SHORTEST_DELAY_S,
             LONGEST_DELAY_S);
    return seconds;
}

/* Returns the delay. */
static double parse(int argc, char **argv, struct input *input, struct screen *screen,
                    size_t *count) {
    enum { OPTION_FILTER = OPTION_OWN };
    static const struct option options[] = {{"batch", no_argument, NULL, 'b'},
                                            {"count", required_argument, NULL, 'n'},
                                            {"delay", required_argument, NULL, 'd'},
                                            {"sort", required_argument, NULL, 's'},
                                            {"filter", required_argument, NULL, OPTION_FILTER},
                                            PROCESS_OPTIONS,
                                            {0}};
    double delay_s = 1;
    for (int option; (option = input_next_option(input, argc, argv, options)) != -1;) {
        if (option == 'd')
            delay_s = parse_delay(optarg);
        else if (option == 'b')
            screen->is_batch = true;
        else if (option == 'n' && !(*count = option_number("--count", optarg)))
            fail("--count: '%s' is not at least 1", optarg);
        else if (option == 's')
            screen->sort = option_sort(optarg);
        else if (option == OPTION_FILTER)
            buffer_add_text(&screen->filter, optarg);
    }
    if (*count && !screen->is_batch)
        fail("--count needs --batch");
    if (argc - optind > 1)
        fail("top watches one process or run; see `phprof top --help`");
    input_operands(input, argc, argv);
    return delay_s;
}

/* An ended run is still read: between two images of one process, nothing seems to run. */
static void follow(struct watch *watch, struct screen *screen, double delay_s) {
    double due_s = seconds_now() + delay_s;
    do {
        if (seconds_now() >= due_s) {
            if (!screen->paused)
                watch_refresh(watch);
            due_s = seconds_now() + watch_delay(watch, delay_s);
        }
        screen_draw(screen, watch);
    } while (terminal_take_key(screen, due_s - seconds_now()));
}

static int run(int argc, char **argv) {
    struct input input = {0};
    struct screen screen = {.sort = BY_SHARE};
    size_t count = 0;
    double delay_s = parse(argc, argv, &input, &screen, &count);
    char *path = input_newest_run(input.paths[0]);
    struct watch watch = {.path = path, .options = input_load_options(&input)};
    if (!screen.is_batch)
        terminal_require();
    if (!watch_refresh(&watch))
        fail("%s", buffer_text(&watch.problem));

    if (screen.is_batch) {
        batch_follow(&watch, &screen, delay_s, count);
    } else {
        terminal_open();
        follow(&watch, &screen, delay_s);
        terminal_close();
    }

    buffer_free(&screen.filter);
    watch_free(&watch);
    mem_free(path);
    return 0;
}

const struct command top_command = {"top", "watch a running program", help, run};
