#include "shim/process/attach.h"
#include "lib/base/on_demand.h"
#include "shim/modules/definitions.h"

#include "collector/tables/attachment.h"
#include "cpu.h"
#include "lib/base/strings.h"
#include "shim/modules/rewrites.h"
#include "shim/process/libc_internals.h"
#include "shim/process/process.h"
#include "shim/process/recording.h"
#include "shim/process/run.h"
#include "shim/record/recorder.h"
#include "shim/runtime/attached.h"
#include "shim/runtime/gate.h"
#include "shim/runtime/guard.h"
#include "shim/storage/board.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <linux/futex.h>
#include <sys/syscall.h>

EXPORTED struct attachment phprof_attachment;
/* The same, but never another copy's. */
extern HIDDEN struct attachment state __attribute__((alias(ATTACH_STATE)));

/* A child that is forked in the middle of a step could neither go on with it nor take it back. So
 * forks wait for a step, and a step gives way to forks. */
static uint32_t forks_under_way, step_is_under_way;

static void before_fork(void) {
    __atomic_add_fetch(&forks_under_way, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&step_is_under_way, __ATOMIC_SEQ_CST))
        gate_syscall(SYS_futex, (long)&step_is_under_way, FUTEX_WAIT_PRIVATE, true, 0);
}

static void in_parent(void) {
    __atomic_sub_fetch(&forks_under_way, 1, __ATOMIC_SEQ_CST);
}

static void in_child(void) {
    forks_under_way = step_is_under_way = 0;
}

bool attach_is_awaited(void) {
    const struct link_map *map = is_attached ? NULL : _r_debug.r_map;
    while (map && map->l_ld != _DYNAMIC)
        map = map->l_next;
    if (map && starts_with(map->l_name, ATTACH_PATH_START)) {
        is_attached = true;
        state.stage = STAGE_LOADED;
    }
    return is_attached;
}

static int64_t offset_in_thread(const void *variable) {
    return (intptr_t)((uintptr_t)variable - cpu_thread_pointer());
}

/* Before glibc 2.34 the command cannot put back what dlerror would say, so libc's own calls serve.
 */
static void spare_dlerror(void *unused) {
    (void)unused;
    uintptr_t libc = (uintptr_t)gnu_get_libc_version();
    struct loader_calls own = {function_beside(libc, "__libc_dlopen_mode"),
                               function_beside(libc, "__libc_dlsym")};
    if (own.open && own.find)
        loader_calls = own;
}

/* A plugin's start files then find __gmon_start__. The library comes last in that scope, and has no
 * name of anybody else's. */
static void join_global_scope(void) {
    Dl_info own;
    if (dladdr(&state, &own))
        loader_calls.open(own.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

static bool prepare(void) {
    extern HIDDEN const char __ehdr_start[], _end[];
    if (!recording_prepare())
        return false;
    recorder_is_ready = false;
    __register_atfork(before_fork, in_parent, in_child, NULL);
    guarded(spare_dlerror, NULL);
    join_global_scope();
    state.tables_pointer = (uintptr_t)&wiped.tables;
    state.code_start = (uintptr_t)__ehdr_start;
    state.code_end = (uintptr_t)_end;
    state.turn_offset = offset_in_thread(&self.turns[0].state);
    state.suspension_offset = offset_in_thread(&self.suspended);
    return true;
}

static const char *next_string(const char *text) {
    return text + strlen(text) + 1;
}

static void take_setting(struct settings *settings, const char *entry) {
    const char *value = strchr(entry, '=') + 1;
    struct buffer error = {0};
    for (const struct setting *one = setting_table; one < setting_table + SETTING_COUNT; one++) {
        if (!starts_with(entry, one->variable) || entry + strlen(one->variable) + 1 != value)
            continue;
        struct patterns *patterns = settings_patterns(settings, one);
        if (patterns)
            patterns_add_one(patterns, value, strlen(value), &error);
        else
            settings_set(settings, one, mem_string(value), &error);
    }
    buffer_free(&error);
}

struct joining {
    const struct attach_request *request;
    struct settings settings;
};

static void join(void *argument) {
    struct joining *joining = argument;
    const struct attach_request *request = joining->request;
    settings_init(&joining->settings);
    for (const char *entry = next_string(request->text); *entry; entry = next_string(entry))
        take_setting(&joining->settings, entry);
    run_join_attached(request, &joining->settings);
    rewrites_begin(&state.rewrites);
    for (struct loaded_module *module = loaded_modules; module; module = module->next)
        module->initialised = true;
    state.command = request->command;
}

static bool start(const struct attach_request *request) {
    struct joining joining = {.request = request};
    modules_refresh(0, true);
    if (!guarded(join, &joining))
        return false;
    state.stage = STAGE_RECORDING;
    rewrites_are_postponed = true;
    recording_start(joining.settings);
    rewrites_are_postponed = false;
    if (!wiped.tables)
        return false;
    process_forget_start_up();
    state.started_unix_ns = (uint64_t)wiped.tables->started_unix_ns;
    run_begin_grid(wiped.tables);
    state.awaits_rewrites = state.rewrites;
    return true;
}

static void release(void *unused) {
    process_leave_tables(unused);
    board_leave();
    rewrites_begin(&state.rewrites);
}

static bool advance(const struct attach_request *request) {
    uint32_t stage = state.stage, wanted = request->wanted;
    if (wanted == STAGE_RECORDING)
        return stage == STAGE_IDLE && !gate_is_closed() && start(request);
    if (request->command != state.command) /* a killed command's request has come late */
        return false;
    if (stage == STAGE_LOADED && wanted == STAGE_IDLE && prepare())
        state.stage = wanted;
    if (stage == STAGE_RECORDING && wanted == STAGE_STOPPED && recording_stop())
        state.stage = wanted;
    if (stage == STAGE_STOPPED && wanted == STAGE_IDLE && !wiped.tables && guarded(release, NULL))
        state.stage = wanted;
    return state.stage == wanted;
}

/* Exit handlers run newest first, so one from the time of attaching would come before the
 * program's. One that is added during exit comes after them. */
__attribute__((destructor)) static void watch_exit(void) {
    if (state.stage == STAGE_RECORDING)
        process_watch();
}

/* The tracer holds the loader's lock, so each module is whole, and stays. */
EXPORTED long phprof_attach(const struct attach_request *request);
long phprof_attach(const struct attach_request *request) {
    __atomic_store_n(&step_is_under_way, true, __ATOMIC_SEQ_CST);
    long answer = __atomic_load_n(&forks_under_way, __ATOMIC_SEQ_CST) ? ATTACH_BUSY
                  : advance(request)                                  ? ATTACH_DONE
                                                                      : ATTACH_FAILED;
    __atomic_store_n(&step_is_under_way, false, __ATOMIC_SEQ_CST);
    gate_syscall(SYS_futex, (long)&step_is_under_way, FUTEX_WAKE_PRIVATE, INT32_MAX, 0);
    return answer;
}
