/* phprof list */
#include "collector/profile/kinds.h"
#include "lib/code/machine.h"
#include "lib/text/table.h"
#include "tools/phprof/common/command.h"
#include "tools/phprof/common/output.h"
#include "tools/phprof/common/program.h"
#include "tools/phprof/list/survey.h"

#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: phprof list [OPTION...] PROGRAM [PATTERN]\n"
    "\n"
    "Shows which sources can time each function, and why one cannot be patched. It does not run\n"
    "the program. Without PATTERN it shows the program's own functions and those that it imports;\n"
    "with one, the matches in the program and all its libraries. PROGRAM may be a library's path.\n"
    "\n"
    "Sources:\n"
    "  hook      built with -finstrument-functions, and timed unless excluded\n"
    "  symbol    exported by a library: choose it with `phprof run -s`\n"
    "  patch     its entry can be diverted: choose it with `phprof run -p`\n"
    "\n"
    "Options:\n"
    "  --format FORMAT    text (the default), csv or json\n"
    "\n"
    "Examples:\n"
    "  phprof list ./app\n"
    "  phprof list sqlite3 'sqlite3_bind*'\n"
    "  phprof list --format csv python3 '*@libz'\n";

static const struct column columns[] = {
    {.key = "name", .title = "function", .type = COLUMN_NAME},
    {.key = "symbol", .type = COLUMN_TEXT},
    {.key = "module", .title = "module", .type = COLUMN_PATH, .spare = 1},
    {.key = "sources", .title = "sources", .type = COLUMN_TEXT},
    {.key = "reason", .title = "why not", .type = COLUMN_TEXT, .optional = true},
};

static void add_row(struct table *table, const struct finding *finding) {
    const bool able[] = {[KIND_HOOK] = finding->hook,
                         [KIND_SYMBOL] = finding->interposed,
                         [KIND_PATCH] = finding->patch};
    struct buffer sources = {0};
    for (size_t kind = 0; kind < COUNT_OF(able); kind++)
        if (able[kind])
            buffer_printf(&sources, "%s%s", sources.size ? " " : "", kind_names[kind]);
    table_add_row(table, (struct cell[]){{.text = finding->name},
                                         {.text = finding->symbol},
                                         {.text = finding->module, .tone = TONE_FAINT},
                                         {.text = sources.bytes, .tone = TONE_GOOD},
                                         {.text = finding->reason, .tone = TONE_WARNING}});
    buffer_free(&sources);
}

static void show(const struct survey *survey, const struct style *style) {
    struct buffer out = {0};
    size_t patchable = 0;
    buffer_add_text(&out, style->format == FORMAT_JSON ? "{\"functions\": " : "");
    struct table table = table_begin(&out, style, columns, COUNT_OF(columns));
    ARRAY_EACH (finding, survey->findings) {
        add_row(&table, finding);
        patchable += finding->patch;
    }
    table_end(&table);
    if (style->format == FORMAT_TEXT) {
        buffer_add_text(&out, "\n");
        style_paragraph(&out, style, TONE_FAINT, "%s of %s can be patched.",
                        show_count(patchable).text, show_count(survey->findings.count).text);
    }
    buffer_add_text(&out, style->format == FORMAT_JSON ? "}\n" : "");
    write_output(NULL, &out);
}

static int run(int argc, char **argv) {
    enum { OPTION_FORMAT = 256 };
    static const struct option options[] = {{"format", required_argument, NULL, OPTION_FORMAT},
                                            {0}};
    struct style style = style_for(STDOUT_FILENO);
    while (next_option(argc, argv, options, false) == OPTION_FORMAT)
        style.format = option_choice("--format", optarg, format_names, FORMAT_JSON + 1);
    if (optind == argc)
        fail("no program given; see `phprof list --help`");
    const char *program = argv[optind++];
    struct patterns patterns = {0};
    struct buffer error = {0};
    for (; optind < argc; optind++)
        if (!patterns_add(&patterns, argv[optind], &error))
            fail("%s", buffer_text(&error));
    const char *failure = machine_prepare();
    if (failure)
        fail("cannot decode instructions: %s", failure);

    char *path = strchr(program, '/') ? mem_string(program) : program_find(program);
    struct survey survey = survey_make(path, &patterns);
    show(&survey, &style);
    ARRAY_EACH (pattern, patterns.list)
        if (!pattern->matched)
            warn_user("'%s' matches no function of %s or its libraries", pattern->text, program);
    survey_free(&survey);
    patterns_free(&patterns);
    mem_free(path);
    return 0;
}

const struct command list_command = {
    "list", "show what can be timed in a program, and by which source", help, run};
