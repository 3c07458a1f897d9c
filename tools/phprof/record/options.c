#include "tools/phprof/record/options.h"

#include "collector/settings/settings.h"

#include <stdio.h>
#include <stdlib.h>

enum { OPTION_FIRST_SETTING = 512, MOST_OWN = 4 };

void options_write_help(char help[HELP_SIZE], const char *start, const char *end) {
    struct buffer text = {0};
    for (const struct setting *one = setting_table; one < setting_table + SETTING_COUNT; one++) {
        size_t line = text.size;
        buffer_printf(&text, one->letter ? "  -%c, " : "      ", one->letter);
        buffer_printf(&text, "--%s %s", one->flag, one->argument ? one->argument : "");
        buffer_printf(&text, "%*s%s\n        %s\n", 30 - (int)(text.size - line), "", one->variable,
                      one->help);
    }
    snprintf(help, HELP_SIZE, "%s%s%s", start, buffer_text(&text), end);
    buffer_free(&text);
}

static int option_of(size_t setting) {
    char letter = setting_table[setting].letter;
    return letter ? letter : OPTION_FIRST_SETTING + (int)setting;
}

/* Lists add up when their flag is given again. For the others the last value counts. */
static void take_setting(const struct setting *setting, struct buffer *chosen) {
    const char *value = setting->argument ? optarg : "1";
    struct settings trial;
    struct buffer error = {0};
    settings_init(&trial);
    if (!settings_set(&trial, setting, value, &error))
        fail("--%s: %s", setting->flag, error.bytes);
    long length = settings_list_length(&trial, setting);
    if (!length)
        fail("--%s: '%s' holds no pattern", setting->flag, value);
    if (length < 0)
        buffer_clear(chosen);
    buffer_printf(chosen, "%s%s", chosen->size ? "," : "", value);
    setenv(setting->variable, chosen->bytes, true);
    settings_free(&trial);
}

int options_next(int argc, char **argv, const struct option *own, bool in_order) {
    static struct buffer chosen[SETTING_COUNT];
    struct option options[SETTING_COUNT + MOST_OWN + 1] = {0};
    for (size_t i = 0; i < SETTING_COUNT; i++)
        options[i] = (struct option){setting_table[i].flag,
                                     setting_table[i].argument ? required_argument : no_argument,
                                     NULL, option_of(i)};
    for (size_t i = 0; i < MOST_OWN && own[i].name; i++)
        options[SETTING_COUNT + i] = own[i];
    for (;;) {
        int option = next_option(argc, argv, options, in_order);
        size_t i = 0;
        while (i < SETTING_COUNT && option != option_of(i))
            i++;
        if (i == SETTING_COUNT)
            return option;
        take_setting(&setting_table[i], &chosen[i]);
    }
}
