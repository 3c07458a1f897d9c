#include "tools/phprof/attach/loading.h"

#include "collector/tables/attachment.h"
#include "lib/base/files.h"
#include "lib/base/strings.h"
#include "lib/code/machine.h"
#include "tools/phprof/record/library.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

/* All that the library makes, but for those that it first tries in a child. */
/* clang-format off */
static const int library_calls[] = {
#ifdef SYS_access
    SYS_access, SYS_chmod, SYS_mkdir, SYS_readlink, SYS_rename, SYS_rmdir, SYS_unlink,
#else
    SYS_faccessat, SYS_fchmodat, SYS_mkdirat, SYS_readlinkat, SYS_renameat, SYS_unlinkat,
#endif
    SYS_clock_gettime, SYS_clone, SYS_fchmod, SYS_fcntl, SYS_flock, SYS_fstatfs, SYS_ftruncate,
    SYS_getcwd, SYS_getdents64, SYS_geteuid, SYS_getpid, SYS_getppid, SYS_getrusage, SYS_gettid,
    SYS_getuid, SYS_ioctl, SYS_madvise, SYS_mremap, SYS_prctl, SYS_prlimit64, SYS_rt_sigpending,
    SYS_rt_sigprocmask, SYS_rt_sigtimedwait, SYS_statfs, SYS_statx, SYS_truncate, SYS_uname,
    SYS_wait4, SYS_getegid, SYS_getgid, SYS_getxattr, SYS_kill, SYS_rt_sigaction, SYS_sigaltstack,
    SYS_tgkill, SYS_utimensat,
};
/* clang-format on */

static bool is_this_build(const struct elf_file *loaded, const char *library) {
    struct elf_file *own = elf_file_open(library);
    bool is_same = own && !strcmp(elf_file_build_id(own), elf_file_build_id(loaded));
    elf_file_close(own);
    return is_same;
}

bool loading_check(struct tracer *tracer, const char *library) {
    const struct elf_file *loaded = tracer_library(tracer, LIBRARY_NAME);
    if (loaded && !is_this_build(loaded, library))
        return tracer_fail(tracer, TROUBLE_REFUSED,
                           "holds the library of another build of phprof, until it is restarted");
    return tracer_check(tracer, library_calls, COUNT_OF(library_calls));
}

static bool sees(pid_t pid, const char *path) {
    return file_identity(path_printf("/proc/%d/root%s", pid, path).text) == file_identity(path);
}

/* Even a file that it sees may be closed to its user. */
static bool bring(struct tracer *tracer, const char *name, const char *path) {
    if (name && tracer_load(tracer, name))
        return true;
    return (!name || tracer_trouble(tracer) == TROUBLE_REFUSED) &&
           tracer_load_copy(tracer, path, ATTACH_PATH_START);
}

bool loading_bring_library(struct tracer *tracer, pid_t pid, const char *library) {
    struct path name = path_printf(ATTACH_PATH_START "%s", library + 1);
    return tracer_library(tracer, LIBRARY_NAME) ||
           bring(tracer, sees(pid, library) ? name.text : NULL, library);
}

static const char *dynamic_strings(const struct link_map *map) {
    const Elf64_Dyn *entry = map->l_ld;
    while (entry->d_tag != DT_STRTAB)
        entry++;
    return (const char *)entry->d_un.d_ptr;
}

/* This command's own loader finds the files. The process's own are preferred. */
static void bring_with_needs(struct tracer *tracer, const char *soname) {
    void *handle = tracer_library(tracer, soname) ? NULL : dlopen(soname, RTLD_LAZY);
    const struct link_map *map;
    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map))
        return;
    for (const Elf64_Dyn *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED)
            bring_with_needs(tracer, dynamic_strings(map) + entry->d_un.d_val);
    bring(tracer, soname, map->l_name);
}

static int find_decoder(struct dl_phdr_info *module, size_t size, void *soname) {
    (void)size;
    const char *name = path_name(module->dlpi_name);
    if (starts_with(name, "libZydis"))
        *(const char **)soname = name;
    return 0;
}

void loading_bring_helpers(struct tracer *tracer, pid_t pid, const struct settings *settings) {
    struct utsname system;
    if (sees(pid, "/usr"))
        return;
    const char *decoder = NULL;
    if (!machine_prepare())
        dl_iterate_phdr(find_decoder, &decoder);
    if (decoder)
        bring_with_needs(tracer, decoder);
    if (settings->stacks && !uname(&system))
        bring_with_needs(tracer, path_printf("libunwind-%s.so.8", system.machine).text);
}
