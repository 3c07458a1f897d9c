/* phprof control: steers a running program through its tables. */
#include "collector/tables/control.h"
#include "collector/runs/directive.h"
#include "collector/runs/elsewhere.h"
#include "collector/runs/recovery.h"
#include "collector/runs/spool.h"
#include "lib/base/hash.h"
#include "lib/base/map.h"
#include "lib/base/strings.h"
#include "tools/phprof/common/command.h"
#include "tools/phprof/common/live_process.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

static const char help[] =
    "Usage: phprof control [--only] PID pause|resume|reset\n"
    "\n"
    "Steers the whole run that a process is part of. No process is stopped or signalled.\n"
    "PID is that of any of its processes, or of the `phprof run` that started it.\n"
    "\n"
    "  pause    record nothing for now\n"
    "  resume   record again, also after --paused\n"
    "  reset    forget the figures so far\n"
    "\n"
    "      --only    steer just that process\n"
    "\n"
    "Example: profile ten seconds of a server that was started with --paused\n"
    "  phprof control 4242 resume; sleep 10; phprof control 4242 pause; phprof report\n";

enum directive { PAUSE, RESUME, RESET };
static const char *const directive_names[] = {"pause", "resume", "reset"};
static void (*const directives[])(struct tables_header *) = {control_pause, control_resume,
                                                             control_reset};

enum { EXIT_INCOMPLETE = 1, FORK_UNDER_WAY_US = 10 * 1000 };

struct steering {
    enum directive directive;
    uint64_t standing; /* the same directive as it stays with the run, or 0 */
    struct run run;
    uint64_t key;
    struct utsname system;
    struct elsewhere elsewhere;
    struct map settled; /* the processes that have been steered or named */
    bool is_incomplete;
};

static bool is_new(struct steering *steering, uint64_t process) {
    bool is = !map_get(&steering->settled, process);
    map_put(&steering->settled, process, true);
    return is;
}

static void name_unreached(struct steering *steering, const char *name, const char *reason) {
    if (is_new(steering, hash_text(name, 0)))
        warn_user("could not %s %s: %s", directive_names[steering->directive], name, reason);
    steering->is_incomplete = true;
}

static void steer(struct steering *steering, const char *name, const struct tables_file *file) {
    if (!is_new(steering, map_mix(file->status.st_dev, file->status.st_ino)))
        return;
    struct mapping tables =
        file_map(file->path, PROT_READ | PROT_WRITE, MAP_SHARED, sizeof file->header);
    if (tables.size == sizeof file->header && steering->standing)
        directive_obey(tables.bytes, steering->standing);
    else if (tables.size == sizeof file->header)
        directives[steering->directive](tables.bytes);
    else if (errno != ENOENT)
        name_unreached(steering, name, file_error(errno));
    file_unmap(tables);
}

/* A process whose tables are still blank has nothing to forget, and finds the directive. */
static void steer_member(void *context, const char *stem, const struct tables_file *file,
                         enum tables_state state) {
    struct steering *steering = context;
    if (state == TABLES_READY && file->alive && run_key_in(&file->header) == steering->key)
        steer(steering, stem, file);
}

static bool may_still_run(const struct steering *steering, const char *stem) {
    struct buffer on_this_host = {0};
    buffer_printf(&on_this_host, "-%d-", (int)stem_pid(stem));
    name_add_safe(&on_this_host, steering->system.nodename, HOST_NAME_MAX);
    buffer_add_text(&on_this_host, "-");
    bool may = !starts_with(stem + STAMP_LENGTH, on_this_host.bytes) || !kill(stem_pid(stem), 0) ||
               errno == EPERM;
    buffer_free(&on_this_host);
    return may;
}

/* A shared file system does not carry our writes into another host's mapping. */
static bool is_out_of_reach(const struct tables_file *on_disk, const struct steering *steering) {
    return on_disk->alive && strcmp(on_disk->header.host, steering->system.nodename) != 0;
}

static void steer_unfinished(struct steering *steering, const char *stem) {
    struct path path = tables_path_on_tmpfs(stem);
    bool on_disk = !file_identity(path.text) && !elsewhere_find(&steering->elsewhere, stem, &path);
    if (on_disk)
        path = tables_path_on_disk(steering->run.folder, stem);
    struct tables_file file;
    enum tables_state state = tables_file_peek(path.text, &file);
    const char *reason = state == TABLES_FOREIGN ? "its tables are of another version of phprof"
                         : state == TABLES_UNREADABLE && errno != ENOENT
                             ? file_error(errno)
                             : "it runs on another host, or its tables are in no file";
    if (state <= TABLES_BLANK && (!on_disk || !is_out_of_reach(&file, steering)))
        steer_member(steering, stem, &file, state);
    else if (may_still_run(steering, stem) && stem_is_awaited(steering->run.folder, stem))
        name_unreached(steering, stem, reason);
}

static void steer_all(struct steering *steering) {
    tables_file_scan(0, steer_member, steering);
    struct paths stems = {0};
    if (steering->run.identity)
        stems_list(steering->run.folder, PROFILE_ENDING, &stems);
    ARRAY_EACH (stem, stems.list)
        if (stem_pid(*stem) && stem_is_awaited(steering->run.folder, *stem))
            steer_unfinished(steering, *stem);
    paths_free(&stems);
}

/* The profiles of ended processes move to a hidden folder, where no reader looks. */
static void set_aside_ended(struct steering *steering) {
    const struct run *run = &steering->run;
    recovery_finish_run(run, 0, NULL);
    recovery_finish_on_disk(run);
    spools_deliver(steering->key, run->folder, true);
    int lock = file_lock(run->folder, LOCK_SH);
    struct buffer aside = {0};
    buffer_printf(&aside, "%s/.before-", run->folder);
    stamp_add_now(&aside);
    struct paths stems = {0};
    stems_list(run->folder, PROFILE_ENDING, &stems);
    ARRAY_EACH (stem, stems.list) {
        struct path from = profile_path(run->folder, *stem), to = profile_path(aside.bytes, *stem);
        if (!stem_is_awaited(run->folder, *stem) &&
            ((!folder_make(aside.bytes) && errno != EEXIST) ||
             (rename(from.text, to.text) && errno != ENOENT)))
            name_unreached(steering, *stem, file_error(errno));
    }
    file_unlock(lock);
    paths_free(&stems);
    buffer_free(&aside);
}

static void reset_run(struct steering *steering, const struct tables_file *named) {
    steer(steering, named->path, named);
    steer_all(steering);
    if (steering->run.identity)
        set_aside_ended(steering);
}

/* The second pass catches a child that was being forked, and that cannot read the run's folder. */
static void pause_or_resume_run(struct steering *steering, const struct tables_file *named) {
    steering->standing = directive_make(steering->directive == PAUSE);
    if (!steering->run.identity || !directive_write(&steering->run, steering->standing))
        warn_user("cannot leave the directive in %s; programs that start later will not obey it",
                  named->header.run);
    steer(steering, named->path, named);
    steer_all(steering);
    usleep(FORK_UNDER_WAY_US);
    steer_all(steering);
}

static int control(int argc, char **argv) {
    enum { OPTION_ONLY = 256 };
    static const struct option options[] = {{"only", no_argument, NULL, OPTION_ONLY}, {0}};
    bool only = false;
    while (next_option(argc, argv, options, false) != -1)
        only = true;
    if (argc - optind != 2 ||
        (isalpha((unsigned char)*argv[optind]) && isdigit((unsigned char)*argv[optind + 1])))
        fail("give a process id and then pause, resume or reset; see `phprof control --help`");
    enum directive directive =
        option_choice("action", argv[optind + 1], directive_names, COUNT_OF(directive_names));
    struct live_process process;
    live_process_find(argv[optind], !only, &process);
    const char *folder = buffer_text(&process.folder);
    struct steering steering = {.directive = directive,
                                .run = {folder, file_identity(folder)},
                                .key = run_key_in(&process.file.header)};
    uname(&steering.system);
    if (only)
        steer(&steering, process.file.path, &process.file);
    else
        (directive == RESET ? reset_run : pause_or_resume_run)(&steering, &process.file);
    elsewhere_free(&steering.elsewhere);
    map_free(&steering.settled);
    live_process_free(&process);
    return steering.is_incomplete ? EXIT_INCOMPLETE : 0;
}

const struct command control_command = {"control", "pause, resume or reset a running program", help,
                                        control};
