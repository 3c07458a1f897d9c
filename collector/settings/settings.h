/* What the PHPROF_* variables, and the flags of `phprof run` that set them, can ask for. */
#pragma once

#include "collector/profile/kinds.h"
#include "collector/settings/groupings.h"

#define DEFAULT_OUTPUT "phprof.out"
#define BY_VARIABLE "PHPROF_BY"
#define BY_AS_WRITTEN "--by" /* among a profile's patterns, marks a whole FUNCTION=KEY/AS */
/* Not a setting: see membership.h. */
#define MEMBERSHIP_VARIABLE "PHPROF_JOINED"

struct settings {
    struct patterns symbols, patch, exclude;
    struct groupings by;
    const char *output;
    const char *run; /* NULL unless chosen */
    enum clock clock;
    bool clock_chosen, sample_chosen;
    bool quiet, sample, stacks, paused;
    bool cpu_time;       /* marks also read the thread's CPU time */
    uint32_t slowest;    /* calls kept for each function */
    uint64_t timeline;   /* events kept for each thread */
    uint64_t max_memory; /* bytes */
    uint64_t interval_ns;
};

struct setting {
    const char *variable, *flag;
    char letter;          /* the short flag, or 0 */
    const char *argument; /* what --help calls the value; NULL for a switch */
    const char *help;
    bool (*parse)(void *field, const char *value, struct buffer *error);
    size_t offset;
};

enum { SETTING_COUNT = 16 };
extern const struct setting setting_table[SETTING_COUNT];

void settings_init(struct settings *settings);

/* Keeps a pointer to `value`. On failure `error` says what a good value is. */
bool settings_set(struct settings *settings, const struct setting *setting, const char *value,
                  struct buffer *error);

/* Sets what `environment` names. Adds a line to `complaints` for each bad value and each unknown
 * variable, and returns a set of bits that says which settings those were. */
uint32_t settings_read(struct settings *settings, char *const *environment,
                       struct buffer *complaints);

static inline bool settings_choose_functions(const struct settings *settings) {
    return settings->symbols.list.count || settings->patch.list.count || settings->by.list.count;
}

/* Whether a process is to give the overview: by --sample, or because nothing at all is chosen. */
bool settings_want_overview(const struct settings *settings, bool has_hooks_or_marks);

/* A time such as 200ms or 1.5s; a bare number is seconds. On failure `error` says so. */
bool time_parse(const char *text, uint64_t *ns, struct buffer *error);

/* getenv for any environment. An empty value counts as none. */
const char *environment_value(char *const *environment, const char *variable);

/* The list that `setting` fills, or NULL if it takes no patterns. */
struct patterns *settings_patterns(struct settings *settings, const struct setting *setting);

/* The number of items in a setting that is a list, or else -1. */
long settings_list_length(struct settings *settings, const struct setting *setting);

void settings_free(struct settings *settings);
