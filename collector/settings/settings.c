#include "collector/settings/settings.h"

#include "collector/profile/profile.h"
#include "lib/base/strings.h"
#include "lib/text/message.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define PREFIX "PHPROF_"
#define DIGITS "0123456789"

enum { MAX_TIMELINE = 100000000, MAX_RUN_NAME = 200, SHORTEST_INTERVAL_NS = 1000000 };

static bool refuse(struct buffer *error, const char *value, const char *wanted) {
    buffer_printf(error, "'%s' is not %s", value, wanted);
    return false;
}

static bool parse_patterns(void *field, const char *value, struct buffer *error) {
    return patterns_add(field, value, error);
}

static bool parse_groupings(void *field, const char *value, struct buffer *error) {
    return groupings_add(field, value, error);
}

static bool parse_switch(void *field, const char *value, struct buffer *error) {
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (!strcasecmp(value, words[i])) {
            *(bool *)field = i % 2;
            return true;
        }
    return refuse(error, value, "1, 0, true, false, yes, no, on or off");
}

static bool parse_folder(void *field, const char *value, struct buffer *error) {
    if (!*value || strlen(value) >= PATH_MAX)
        return refuse(error, value, "a folder's path");
    *(const char **)field = value;
    return true;
}

static bool parse_run_name(void *field, const char *value, struct buffer *error) {
    if (!*value || *value == '.' || strchr(value, '/') || strlen(value) > MAX_RUN_NAME)
        return refuse(error, value, "a name of 1 to 200 bytes with no slash and no leading dot");
    *(const char **)field = value;
    return true;
}

static bool parse_clock(void *field, const char *value, struct buffer *error) {
    for (enum clock clock = 0; clock < CLOCK_COUNT; clock++)
        if (!strcasecmp(value, clock_names[clock])) {
            *(enum clock *)field = clock;
            return true;
        }
    return refuse(error, value, "tsc, tsc-unordered, monotonic or cpu");
}

static bool parse_timeline(void *field, const char *value, struct buffer *error) {
    uint64_t count = strtoull(value, NULL, 10);
    if (!*value || value[strspn(value, DIGITS)] || count > MAX_TIMELINE)
        return refuse(error, value, "a number of events from 0 to 100000000");
    *(uint64_t *)field = count;
    return true;
}

static bool parse_slowest(void *field, const char *value, struct buffer *error) {
    uint64_t count = strtoull(value, NULL, 10);
    if (value[strspn(value, DIGITS)] || count > MOST_SLOWEST || !count)
        return refuse(error, value, "a number of calls from 1 to 10000");
    *(uint32_t *)field = (uint32_t)count;
    return true;
}

/* The bytes in one K, KB or KiB and so on; 0 for what is no unit. */
static double unit_bytes(const char *unit) {
    static const char letters[] = "kmgt";
    if (!*unit || !strcasecmp(unit, "B"))
        return 1;
    const char *letter = strchr(letters, *unit | ('a' - 'A'));
    if (!letter || (unit[1] && strcasecmp(unit + 1, "B") != 0 && strcasecmp(unit + 1, "iB") != 0))
        return 0;
    return (double)(1ULL << 10 * (letter - letters + 1));
}

static bool parse_size(void *field, const char *value, struct buffer *error) {
    size_t length = strspn(value, DIGITS ".");
    char *end;
    double bytes = strtod(value, &end) * unit_bytes(value + length + (value[length] == ' '));
    if (end != value + length || !(bytes >= 1 && bytes < 0x1p63))
        return refuse(error, value, "a size such as 512K, 256M or 1.5G");
    *(uint64_t *)field = (uint64_t)bytes;
    return true;
}

bool time_parse(const char *text, uint64_t *ns, struct buffer *error) {
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1},  {"us", 1e3}, {"µs", 1e3},   {"ms", 1e6},   {"", 1e9},
                 {"s", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {"d", 86400e9}};
    size_t length = strspn(text, DIGITS ".");
    char *end;
    double number = strtod(text, &end);
    for (size_t i = 0; length && end == text + length && i < COUNT_OF(units); i++)
        if (!strcmp(end + (*end == ' '), units[i].name) && number * units[i].ns < 0x1p60) {
            *ns = (uint64_t)(number * units[i].ns + 0.5);
            return true;
        }
    return refuse(error, text, "a time such as 200ms, 1.5s, 3m, 2h or 1d");
}

static bool parse_interval(void *field, const char *value, struct buffer *error) {
    uint64_t ns;
    if (!time_parse(value, &ns, error))
        return false;
    if (ns && ns < SHORTEST_INTERVAL_NS)
        return refuse(error, value, "0 or at least 1ms");
    *(uint64_t *)field = ns;
    return true;
}

#define FIELD(name) offsetof(struct settings, name)

const struct setting setting_table[SETTING_COUNT] = {
    {PREFIX "SYMBOLS", "symbols", 's', "PATTERNS", "time these library functions", parse_patterns,
     FIELD(symbols)},
    {PREFIX "PATCH", "patch", 'p', "PATTERNS", "time these functions, static ones too, by patching",
     parse_patterns, FIELD(patch)},
    {BY_VARIABLE, "by", 0, "FUNCTION=KEY/AS",
     "figures for each value of arg1 to arg6, a named parameter, result or errno;\n"
     "        AS is int, long, size, address or text",
     parse_groupings, FIELD(by)},
    {PREFIX "EXCLUDE", "exclude", 'x', "PATTERNS",
     "leave these out; their time stays in the caller", parse_patterns, FIELD(exclude)},
    {PREFIX "OUTPUT", "output", 'o', "FOLDER", "the folder of runs (" DEFAULT_OUTPUT ")",
     parse_folder, FIELD(output)},
    {PREFIX "RUN", "name", 0, "NAME", "the run's name, shared by all who are given it",
     parse_run_name, FIELD(run)},
    {PREFIX "QUIET", "quiet", 'q', NULL, "print no summary", parse_switch, FIELD(quiet)},
    {PREFIX "CLOCK", "clock", 0, "CLOCK", "tsc, tsc-unordered, monotonic or cpu", parse_clock,
     FIELD(clock)},
    {PREFIX "SAMPLE", "sample", 0, NULL,
     "the overview: only count hot, short calls, and sample for shares of time", parse_switch,
     FIELD(sample)},
    {PREFIX "SLOWEST", "slowest", 0, "N", "keep each function's N slowest calls (5; at most 10000)",
     parse_slowest, FIELD(slowest)},
    {PREFIX "STACKS", "stacks", 0, NULL, "keep the full stack of the slowest calls", parse_switch,
     FIELD(stacks)},
    {PREFIX "TIMELINE", "timeline", 0, "N", "keep each thread's last N calls and regions in order",
     parse_timeline, FIELD(timeline)},
    {PREFIX "INTERVAL", "interval", 0, "TIME",
     "keep figures for each stretch of this length (1s; 0 for none); needs the command",
     parse_interval, FIELD(interval_ns)},
    {PREFIX "PAUSED", "paused", 0, NULL, "record nothing until resumed", parse_switch,
     FIELD(paused)},
    {PREFIX "CPU_TIME", "cpu-time", 0, NULL, "marks also read the thread's CPU time", parse_switch,
     FIELD(cpu_time)},
    {PREFIX "MAX_MEMORY", "max-memory", 0, "SIZE", "the cap on each process's tables (256M)",
     parse_size, FIELD(max_memory)},
};

void settings_init(struct settings *settings) {
    *settings = (struct settings){
        .patch.wildcards_mean_program = true,
        .output = DEFAULT_OUTPUT,
        .clock = CLOCK_TSC,
        .slowest = SLOWEST_KEPT,
        .max_memory = 256 << 20,
        .interval_ns = 1000000000,
    };
}

bool settings_set(struct settings *settings, const struct setting *setting, const char *value,
                  struct buffer *error) {
    if (!setting->parse((char *)settings + setting->offset, value, error))
        return false;
    settings->clock_chosen |= setting->parse == parse_clock;
    settings->sample_chosen |= setting->offset == FIELD(sample);
    return true;
}

bool settings_want_overview(const struct settings *settings, bool has_hooks_or_marks) {
    if (settings->sample_chosen)
        return settings->sample;
    return !has_hooks_or_marks && !settings_choose_functions(settings);
}

/* What follows "VARIABLE=" in an entry of the environment, or NULL if it sets another. */
static const char *value_in(const char *entry, const char *variable) {
    size_t length = strlen(variable);
    return !strncmp(entry, variable, length) && entry[length] == '=' ? entry + length + 1 : NULL;
}

const char *environment_value(char *const *environment, const char *variable) {
    for (; environment && *environment; environment++) {
        const char *value = **environment == *variable ? value_in(*environment, variable) : NULL;
        if (value)
            return *value ? value : NULL;
    }
    return NULL;
}

static bool is_unknown(const char *entry) {
    if (!starts_with(entry, PREFIX) || value_in(entry, MEMBERSHIP_VARIABLE))
        return false;
    for (size_t i = 0; i < SETTING_COUNT; i++)
        if (value_in(entry, setting_table[i].variable))
            return false;
    return true;
}

uint32_t settings_read(struct settings *settings, char *const *environment,
                       struct buffer *complaints) {
    uint32_t faults = 0;
    struct buffer error = {0};
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const struct setting *setting = &setting_table[i];
        const char *value = environment_value(environment, setting->variable);
        buffer_clear(&error);
        if (value && !settings_set(settings, setting, value, &error)) {
            message_add(complaints, "%s: %s", setting->variable, error.bytes);
            faults |= 1U << i;
        }
    }
    for (; environment && *environment; environment++)
        if (is_unknown(*environment)) {
            message_add(complaints, "%.*s is not a setting; `phprof run --help` lists them",
                        (int)strcspn(*environment, "="), *environment);
            faults |= 1U << SETTING_COUNT;
        }
    buffer_free(&error);
    return faults;
}

struct patterns *settings_patterns(struct settings *settings, const struct setting *setting) {
    return setting->parse == parse_patterns ? (void *)((char *)settings + setting->offset) : NULL;
}

long settings_list_length(struct settings *settings, const struct setting *setting) {
    const struct patterns *patterns = settings_patterns(settings, setting);
    if (setting->parse == parse_groupings)
        return (long)settings->by.list.count;
    return patterns ? (long)patterns->list.count : -1;
}

void settings_free(struct settings *settings) {
    groupings_free(&settings->by);
    patterns_free(&settings->symbols);
    patterns_free(&settings->patch);
    patterns_free(&settings->exclude);
}
