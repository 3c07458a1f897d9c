#include "collector/runs/hints.h"

#include "collector/analysis/wrappers.h"
#include "collector/settings/patterns.h"
#include "lib/base/files.h"
#include "lib/base/strings.h"
#include "lib/elf/elf_file.h"
#include "lib/text/demangle.h"

#include <string.h>

static bool is_stripped(struct elf_file *elf) {
    return elf && elf_file_is_stripped(elf_file_names(elf));
}

/* The symbol of the program's first function that `prefix` and `pattern` match, or NULL. */
static const char *find_function(struct elf_file *elf, const char *prefix, const char *pattern) {
    if (!elf)
        return NULL;
    struct patterns patterns = {0};
    struct buffer text = {0}, error = {0};
    buffer_printf(&text, "%s%s", prefix, pattern);
    patterns_add_one(&patterns, text.bytes, text.size, &error);
    size_t count;
    const struct elf_function *functions = elf_file_functions(elf_file_names(elf), &count);
    const char *found = NULL;
    for (size_t i = 0; i < count && !found; i++)
        if (patterns_match(&patterns, functions[i].name, path_name(elf_file_path(elf)), true))
            found = functions[i].name;
    patterns_free(&patterns);
    buffer_free(&text);
    buffer_free(&error);
    return found;
}

static const char *syntax_hint(const char *pattern) {
    if (strstr(pattern, ".*") || strchr(pattern, '|'))
        return "patterns are globs with commas between them, not regular expressions";
    if (strchr(pattern, ' ') && !strpbrk(pattern, "<(") && !strstr(pattern, "operator"))
        return "put commas between patterns, not spaces";
    if (strstr(pattern, ".so") && !strchr(pattern, '@'))
        return "put *@ before a library's name";
    if (ends_with(pattern, ")") && !ends_with(pattern, "operator()"))
        return "leave out the parameters";
    return NULL;
}

static bool names_link_as_module(const char *pattern, const char *program) {
    const char *module = strchr(pattern, '@');
    struct stat status;
    return module && !strcmp(module + 1, path_name(program)) && !lstat(program, &status) &&
           S_ISLNK(status.st_mode);
}

void hint_for_pattern(struct buffer *out, const struct pattern_use *use, const char *program) {
    struct elf_file *elf = elf_file_open(program);
    const char *syntax = syntax_hint(use->pattern), *scoped;
    if (syntax) {
        buffer_add_text(out, syntax);
    } else if (names_link_as_module(use->pattern, program)) {
        buffer_add_text(out, "that is a link, so leave out the module, or name the link's target");
    } else if (!strcmp(use->setting, "PHPROF_SYMBOLS") && find_function(elf, "", use->pattern)) {
        buffer_add_text(out, "the program's own functions need -p (PHPROF_PATCH)");
    } else if ((scoped = find_function(elf, "*::", use->pattern))) {
        buffer_add_text(out, "give the scopes too, as in ");
        demangle(out, scoped, NAME_PLAIN);
    } else if (!strcmp(use->setting, "PHPROF_PATCH") && !strchr(use->pattern, '@') &&
               is_stripped(elf)) {
        buffer_printf(out, "%s is stripped, and `phprof list` shows the names that are left",
                      path_name(program));
    } else {
        buffer_add_text(out, "`phprof list PROGRAM` shows what can be timed");
    }
    elf_file_close(elf);
}

static void explain_no_calls(struct buffer *out, const struct settings *settings,
                             const char *program) {
    struct elf_file *elf = elf_file_open(program);
    if (settings->paused)
        buffer_add_text(out, "The run began paused: `phprof control PID resume` starts recording.");
    else if (patterns_reach_module(&settings->patch, path_name(program), true) && is_stripped(elf))
        buffer_printf(out,
                      "%s is stripped, so -p finds only the functions that it exports. Install its "
                      "debug symbols, or leave out -p for an overview.",
                      path_name(program));
    elf_file_close(elf);
}

void hint_for_run(struct buffer *out, const struct settings *settings,
                  const struct profile *profile, bool is_preloaded) {
    const struct process *named = profile_main_process(profile);
    if (!profile->functions.count && !profile->counters.count)
        explain_no_calls(out, settings, named->program);
    else if (is_preloaded && named->is_overview)
        buffer_add_text(out, "`phprof run` adds a sampler, for the shares of all functions.");
}
