// Allows itself only to write and to exit, and then makes its first timed calls.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((noinline)) long descend(long depth) {
    long below = depth ? descend(depth - 1) : 0;
    __asm__ volatile("" : "+r"(below));
    return below + 1;
}

int main(int argc, char **argv) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    int strict = argc > 1 && !strcmp(argv[1], "strict");
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (strict ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)
               : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter))
        return 77;
    if (descend(4999) != 5000 || write(STDOUT_FILENO, "done\n", 5) != 5)
        return 1;
    if (strict)
        syscall(SYS_exit, 0);
}
