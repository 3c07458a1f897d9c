#include "collector/runs/load.h"

#include "collector/runs/run_reader.h"
#include "collector/settings/settings.h"
#include "lib/base/strings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_run_file(const char *name) {
    return ends_with(name, PROFILE_ENDING) || ends_with(name, TABLES_ENDING);
}

/* The latest start of a process among a run's files; empty if none has a name of ours. */
static const char *latest_stamp(const struct paths *names, bool *has_files) {
    const char *latest = "";
    ARRAY_EACH (name, names->list)
        if (is_run_file(*name)) {
            *has_files = true;
            if (stamp_starts(*name) && strcmp(*name, latest) > 0)
                latest = *name;
        }
    return latest;
}

/* Appends when the run in `folder` began, or returns false if it is no run. A folder's own time is
 * the last resort, since finishing an old run changes it, and so does copying. */
static bool add_run_stamp(const char *folder, struct buffer *stamp) {
    struct stat status;
    if (stat(folder, &status) || !S_ISDIR(status.st_mode))
        return false;
    if (stamp_starts(path_name(folder))) {
        buffer_add(stamp, path_name(folder), STAMP_LENGTH);
        return true;
    }
    struct paths names = {0};
    folder_list(folder, &names);
    bool has_files = false;
    const char *latest = latest_stamp(&names, &has_files);
    if (*latest)
        buffer_add(stamp, latest, STAMP_LENGTH);
    else
        stamp_add(stamp, status.st_mtim);
    paths_free(&names);
    return has_files;
}

static void add_runs_in_order(const char *output, const struct paths *names, struct paths *runs) {
    struct paths stamped = {0};
    struct buffer entry = {0};
    ARRAY_EACH (name, names->list) {
        buffer_clear(&entry);
        struct path folder =
            path_printf("%s%s%s", output, ends_with(output, "/") ? "" : "/", *name);
        if (add_run_stamp(folder.text, &entry)) {
            buffer_add_text(&entry, folder.text);
            paths_add(&stamped, entry.bytes);
        }
    }
    paths_sort(&stamped);
    ARRAY_EACH (item, stamped.list)
        paths_add(runs, *item + STAMP_LENGTH);
    paths_free(&stamped);
    buffer_free(&entry);
}

static const char *default_output(void) {
    const char *chosen = environment_value(environ, "PHPROF_OUTPUT");
    return chosen ? chosen : DEFAULT_OUTPUT;
}

bool load_list_runs(const char *path, struct paths *runs, struct buffer *error) {
    const char *folder = path ? path : default_output();
    struct paths names = {0};
    size_t before = runs->list.count;
    bool readable = folder_list(folder, &names) || errno == ENOTDIR;
    if (!readable)
        buffer_printf(error, "%s: %s%s", folder, file_error(errno),
                      path ? "" : "; record a run first, with `phprof run`");
    else
        add_runs_in_order(folder, &names, runs);
    if (readable && runs->list.count == before)
        paths_add(runs, folder);
    paths_free(&names);
    return readable;
}

static bool add_newest_run(const char *path, struct paths *inputs, struct buffer *error) {
    struct paths runs = {0};
    bool listed = load_list_runs(path, &runs, error);
    if (listed)
        paths_add(inputs, runs.list.items[runs.list.count - 1]);
    paths_free(&runs);
    return listed;
}

bool load_profile(const char *const *paths, size_t count, const struct load_options *options,
                  struct profile *profile, struct buffer *error) {
    struct paths inputs = {0};
    bool loaded = count || add_newest_run(NULL, &inputs, error);
    for (size_t i = 0; loaded && i < count; i++)
        loaded = add_newest_run(paths[i], &inputs, error);
    struct reading reading = {.options = options, .into = profile, .error = error};
    loaded = loaded && read_paths(&reading, &inputs);
    paths_free(&inputs);
    return loaded;
}
