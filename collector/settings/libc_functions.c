#include "collector/settings/libc_functions.h"

#include "lib/base/memory.h"
#include "lib/base/strings.h"

/* A function is left without a failure where its result can mean something else too, as readdir's
 * and realloc's NULL can. Each name has a space on both sides. */
static const struct libc_function functions[] = {
    {"as", FAILS_WITH_NULL, "arg1", " malloc valloc pvalloc "},
    {"ass", FAILS_WITH_NULL, "arg1*arg2", " calloc "},
    {"ass", FAILS_WITH_NULL, "arg2", " aligned_alloc memalign "},
    {"iass", FAILS_WITH_CODE, "arg3", " posix_memalign "},
    {"aas", FAILS_UNSEEN, "arg2", " realloc "},
    {"aass", FAILS_UNSEEN, "arg2*arg3", " reallocarray "},
    {"as", FAILS_UNSEEN, "arg1", " _Znwm _Znam "},
    {"va", FAILS_UNSEEN, "arg1", " free "},
    {"aasiiil", FAILS_WITH_LONG, "arg2", " mmap "},
    {"aassi", FAILS_WITH_LONG, "arg3", " mremap "},
    {"al", FAILS_WITH_LONG, "arg1", " sbrk "},
    {"iasi", FAILS_WITH_INT, "arg2", " munmap mprotect madvise msync mlock munlock "},
    {"aaas", FAILS_UNSEEN, "arg3", " memcpy memmove mempcpy "},
    {"aais", FAILS_UNSEEN, "arg3", " memset memchr "},
    {"iaas", FAILS_UNSEEN, "arg3", " memcmp "},
    {"sassa", FAILS_UNSEEN, "arg2*arg3", " fread fwrite fread_unlocked fwrite_unlocked "},

    {"liasl", FAILS_WITH_LONG, "arg3", " read write pread pwrite "},
    {"liasia", FAILS_WITH_LONG, "arg3", " recv send recvfrom sendto "},
    {"liai", FAILS_WITH_LONG, NULL,
     " readv writev preadv pwritev preadv2 pwritev2 recvmsg sendmsg "},
    {"liias", FAILS_WITH_LONG, "arg4", " sendfile "},
    {"liaiasi", FAILS_WITH_LONG, "arg5", " splice copy_file_range "},
    {"lili", FAILS_WITH_LONG, NULL, " lseek "},
    {"laa", FAILS_WITH_LONG, NULL, " readlink getxattr lgetxattr listxattr llistxattr "},
    {"lia", FAILS_WITH_LONG, NULL, " readlinkat fgetxattr flistxattr getdents mq_receive msgrcv "},
    {"las", FAILS_WITH_LONG, "arg2", " getrandom "},
    {"ll", FAILS_WITH_LONG, "arg1", " syscall "},
    {"la", FAILS_WITH_LONG, NULL, " ftell ftello "},

    {"iaaa", FAILS_WITH_CODE, "arg1",
     " pthread_mutex_lock pthread_mutex_trylock pthread_mutex_timedlock pthread_mutex_unlock"
     " pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_tryrdlock"
     " pthread_rwlock_trywrlock pthread_rwlock_timedrdlock pthread_rwlock_timedwrlock"
     " pthread_rwlock_unlock pthread_spin_lock pthread_spin_trylock pthread_spin_unlock"
     " pthread_cond_wait pthread_cond_timedwait pthread_cond_signal pthread_cond_broadcast "},
    {"ia", FAILS_WITH_CODE, "arg1",
     " pthread_mutex_clocklock pthread_rwlock_clockrdlock pthread_rwlock_clockwrlock"
     " pthread_cond_clockwait "},
    {"ia", FAILS_WITH_INT, "arg1", " sem_wait sem_trywait sem_timedwait sem_clockwait sem_post "},
    {"ia", FAILS_UNSEEN, "arg1", " pthread_barrier_wait mtx_lock mtx_unlock cnd_wait "},
    {"ia", FAILS_WITH_CODE, NULL,
     " pthread_create pthread_join pthread_tryjoin_np pthread_timedjoin_np pthread_detach"
     " pthread_kill pthread_cancel pthread_setname_np pthread_setaffinity_np pthread_mutex_init"
     " pthread_mutex_destroy pthread_cond_init pthread_cond_destroy posix_spawn posix_spawnp"
     " sigwait getaddrinfo getnameinfo "},
    {"ii", FAILS_WITH_CODE, NULL,
     " clock_nanosleep posix_fallocate posix_fadvise pthread_sigmask "},

    {"iaii", FAILS_WITH_INT, NULL,
     " open creat access eaccess euidaccess mkdir mkfifo chmod chown lchown shm_open memfd_create "},
    {"iiaii", FAILS_WITH_INT, NULL, " openat faccessat mkdirat unlinkat fchmodat fchownat statx "},
    {"iaa", FAILS_WITH_INT, NULL,
     " stat lstat statfs statvfs rename link symlink utime utimes execv execve execvp execvpe execl"
     " execle execlp nanosleep setxattr lsetxattr removexattr mount setenv fputs fprintf vfprintf "},
    {"ia", FAILS_WITH_INT, NULL,
     " unlink rmdir remove chdir chroot truncate mknod symlinkat mkstemp mkostemp pipe pipe2 poll"
     " ppoll system fclose pclose fflush fseek fseeko closedir puts printf vprintf scandir wait"
     " uname sysinfo gethostname gettimeofday getentropy sigaltstack sigtimedwait sigwaitinfo"
     " sigsuspend sem_init sem_destroy shm_unlink umount umount2 unsetenv "},
    {"iia", FAILS_WITH_INT, NULL,
     " fstat fstatat __xstat __lxstat __fxstat __fxstatat fstatfs fstatvfs renameat renameat2 linkat"
     " utimensat futimens accept accept4 bind connect getsockname getpeername sendmmsg recvmmsg"
     " epoll_wait epoll_pwait epoll_pwait2 select pselect waitpid wait4 sigaction sigprocmask"
     " clock_gettime clock_getres getrlimit setrlimit getrusage setitimer inotify_add_watch"
     " tcgetattr semop semtimedop msgsnd mq_send fsetxattr fexecve execveat signalfd "},
    {"iii", FAILS_WITH_INT, NULL,
     " fcntl flock lockf dup2 dup3 fchmod fchown fallocate socket socketpair listen shutdown"
     " setsockopt getsockopt epoll_ctl eventfd timerfd_create timerfd_settime kill killpg tgkill"
     " waitid setpgid setpriority prlimit tcsetattr shmctl semget semctl inotify_rm_watch "},
    {"iil", FAILS_WITH_INT, NULL, " ioctl ftruncate sync_file_range prctl shmget "},
    {"ii", FAILS_WITH_INT, NULL,
     " close dup fsync fdatasync syncfs fchdir epoll_create epoll_create1 inotify_init1 usleep"
     " setuid setgid seteuid setegid setns unshare sched_getaffinity sched_setaffinity mlockall "},
    {"i", FAILS_WITH_INT, NULL,
     " fork setsid sched_yield pause inotify_init __printf_chk __fprintf_chk __vfprintf_chk "},
    {"aaa", FAILS_WITH_NULL, NULL, " fopen freopen popen realpath "},
    {"aa", FAILS_WITH_NULL, NULL, " opendir getcwd mkdtemp strdup strndup "},
    {"ai", FAILS_WITH_NULL, NULL, " fdopen fdopendir "},
    {"aia", FAILS_WITH_LONG, NULL, " shmat "},
};

static size_t without_ending(const char *name, size_t length, const char *ending) {
    size_t size = strlen(ending);
    return length > size && !memcmp(name + length - size, ending, size) ? length - size : length;
}

/* The checking variants of these take their arguments in other places. */
static bool is_rearranged(const char *symbol) {
    return strstr(symbol, "printf") || strstr(symbol, "syslog") || starts_with(symbol, "__fread") ||
           starts_with(symbol, "__fget");
}

bool libc_plain_name(const char *symbol, char name[LIBC_NAME_SIZE]) {
    size_t whole = strlen(symbol), length = whole;
    if (starts_with(symbol, "__") && !is_rearranged(symbol))
        length = without_ending(symbol, without_ending(symbol, length, "_chk"), "_2");
    size_t start = length < whole ? strlen("__") : 0;
    length = without_ending(symbol, length, "64");
    if (length == whole || length <= start || length >= LIBC_NAME_SIZE)
        return false;
    *(char *)mempcpy(name, symbol + start, length - start) = 0;
    return true;
}

const struct libc_function *libc_function_named(const char *symbol) {
    char plain[LIBC_NAME_SIZE], spaced[LIBC_NAME_SIZE + 2] = " ";
    const char *name = libc_plain_name(symbol, plain) ? plain : symbol;
    if (strlen(name) >= LIBC_NAME_SIZE)
        return NULL;
    *(char *)mempcpy(spaced + 1, name, strlen(name)) = ' ';
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strstr(functions[i].names, spaced))
            return &functions[i];
    return NULL;
}

void libc_describe(const struct libc_function *function, size_t position, struct value_key *key) {
    if (position >= strlen(function->types) || function->types[position] == 'v')
        return;
    char type = function->types[position];
    key->bits = type == 'i' ? 32 : 64;
    key->is_signed = type == 'i' || type == 'l';
    key->form = type == 's' ? FORM_SIZE : type == 'a' ? FORM_ADDRESS : FORM_NUMBER;
}
