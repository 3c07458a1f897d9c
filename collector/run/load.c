#include "collector/run/load.h"

#include "collector/base/strings.h"
#include "collector/run/run_reader.h"
#include "collector/run/tables_file.h"
#include "collector/settings/settings.h"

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
    struct buffer folder = {0}, entry = {0};
    ARRAY_EACH (name, names->list) {
        buffer_clear(&folder);
        buffer_clear(&entry);
        buffer_printf(&folder, "%s%s%s", output, ends_with(output, "/") ? "" : "/", *name);
        if (add_run_stamp(folder.bytes, &entry)) {
            buffer_add_text(&entry, folder.bytes);
            paths_add(&stamped, entry.bytes);
        }
    }
    paths_sort(&stamped);
    ARRAY_EACH (item, stamped.list)
        paths_add(runs, *item + STAMP_LENGTH);
    paths_free(&stamped);
    buffer_free(&folder);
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

/* A process in a container has its own /dev/shm. */
static enum tables_state peek_process(pid_t pid, const char *mapped, struct buffer *path,
                                      struct tables_file *file) {
    buffer_printf(path, "/proc/%d/root%s", (int)pid, mapped);
    if (file_identity(mapped)) {
        buffer_clear(path);
        buffer_add_text(path, mapped);
    }
    return tables_file_peek(path->bytes, file);
}

static void read_about_process(pid_t pid, const char *name, struct buffer *text) {
    struct buffer path = {0};
    buffer_printf(&path, "/proc/%d/task/%d/%s", (int)pid, (int)pid, name);
    file_read(path.bytes, SIZE_MAX, text);
    buffer_free(&path);
}

/* After `phprof run ... &`, the shell's $! is the command, which stands for its program. */
static pid_t program_behind(pid_t pid) {
    struct buffer name = {0}, children = {0};
    read_about_process(pid, "comm", &name);
    if (!strcmp(buffer_text(&name), "phprof\n"))
        read_about_process(pid, "children", &children);
    pid_t child = (pid_t)strtol(buffer_text(&children), NULL, 10);
    buffer_free(&name);
    buffer_free(&children);
    return child ? child : pid;
}

bool load_find_process(pid_t pid, struct buffer *tables, struct buffer *run, struct buffer *error) {
    struct buffer mapped = {0};
    pid = program_behind(pid);
    if (!tables_file_of_process(pid, &mapped)) {
        buffer_printf(error, "process %d: %s", (int)pid,
                      errno == ENODATA ? "it is not being profiled, or its tables are in no file"
                                       : file_error(errno == ENOENT ? ESRCH : errno));
        return false;
    }
    struct tables_file file;
    buffer_clear(tables);
    enum tables_state state = peek_process(pid, mapped.bytes, tables, &file);
    if (state != TABLES_READY)
        buffer_printf(error, "process %d: %s: %s", (int)pid, tables->bytes,
                      state == TABLES_UNREADABLE ? file_error(errno)
                      : state == TABLES_BLANK    ? "it has not begun to record"
                                                 : "its tables are of another version of phprof");
    else if (run)
        buffer_add_text(run, file.header.run);
    buffer_free(&mapped);
    return state == TABLES_READY;
}
