/* forbid_call CALL kill|trap|errno COMMAND...: runs the command under a seccomp filter. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static unsigned number_of(const char *name) {
    static const struct {
        const char *name;
        unsigned number;
    } calls[] = {{"shmget", SYS_shmget},       {"shmat", SYS_shmat},
                 {"shmdt", SYS_shmdt},         {"shmctl", SYS_shmctl},
                 {"getrusage", SYS_getrusage}, {"perf_event_open", SYS_perf_event_open}};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (!strcmp(name, calls[i].name))
            return calls[i].number;
    return SYS_reboot;
}

int main(int argc, char **argv) {
    if (argc < 4)
        return 2;
    unsigned call = number_of(argv[1]);
    unsigned action = !strcmp(argv[2], "kill")   ? SECCOMP_RET_KILL_PROCESS
                      : !strcmp(argv[2], "trap") ? SECCOMP_RET_TRAP
                                                 : SECCOMP_RET_ERRNO | EPERM;
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        return 77;
    execvp(argv[3], argv + 3);
    return 127;
}
