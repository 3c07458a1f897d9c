/* Acts out the life story in its arguments, one step after the other. Build it with hooks. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define UNTIMED __attribute__((no_instrument_function))

enum { NOBODY = 65534 };

__attribute__((noinline)) void work(void);
void work(void) {
    __asm__ volatile("");
}

UNTIMED static void require(int holds, const char *step) {
    if (!holds) {
        perror(step);
        _exit(99);
    }
}

/* Calls work as often as each line of input says, and answers when it has. */
UNTIMED static void serve(void) {
    printf("%d\n", (int)getpid());
    char line[32];
    while (!fflush(stdout) && fgets(line, sizeof line, stdin)) {
        for (long i = atol(line); i > 0; i--)
            work();
        puts("done");
    }
}

enum fate { EXITS, IS_KILLED, IS_DEMOTED };

UNTIMED static void fork_workers(long count, enum fate fate) {
    while (count--) {
        if (!fork()) {
            require(fate != IS_DEMOTED || !setuid(NOBODY), "setuid");
            work();
            if (fate == IS_KILLED)
                raise(SIGKILL);
            _exit(0);
        }
        wait(NULL);
    }
}

UNTIMED static int work_once(void *unused) {
    (void)unused;
    work();
    return 0;
}

UNTIMED static void clone_worker(int flags) {
    static _Alignas(16) char stack[1 << 16];
    require(clone(work_once, stack + sizeof stack, flags | SIGCHLD, NULL) > 0, "clone");
    wait(NULL);
}

UNTIMED static void use_up_descriptors(void) {
    require(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16}), "setrlimit");
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
}

/* From here on, any system call but exit_group kills the process. */
UNTIMED static void enter_sandbox(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    require(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
                !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter),
            "sandbox");
}

/* Becomes a new image that works once, so many times over. */
UNTIMED static void start_again(long count) {
    char next[32];
    snprintf(next, sizeof next, "again=%ld", count - 1);
    require(!count || !execl("/proc/self/exe", "life", "work=1", next, NULL), "exec");
}

UNTIMED static void step_with_value(const char *step, const char *value) {
    if (!strcmp(step, "work"))
        for (long i = atol(value); i > 0; i--)
            work();
    else if (!strcmp(step, "workers"))
        fork_workers(atol(value), EXITS);
    else if (!strcmp(step, "again"))
        start_again(atol(value));
    else if (!strcmp(step, "killed"))
        fork_workers(atol(value), IS_KILLED);
    else if (!strcmp(step, "demoted"))
        fork_workers(atol(value), IS_DEMOTED);
    else if (!strcmp(step, "raise"))
        raise(atoi(value));
    else if (!strcmp(step, "exit"))
        exit(atoi(value));
    else if (!strcmp(step, "_exit"))
        _exit(atoi(value));
    else if (!strcmp(step, "exit_group"))
        syscall(SYS_exit_group, atoi(value));
    else if (!strcmp(step, "clone"))
        clone_worker(atoi(value));
    else if (!strcmp(step, "chdir"))
        require(!chdir(value), step);
    else if (!strcmp(step, "chroot"))
        require(!chroot(value), step);
    else if (!strcmp(step, "stderr"))
        require(!close(2) && open(value, O_WRONLY | O_CREAT, 0600) == 2, step);
    else
        require(0, step);
}

/* After "child" the steps up to "end" are a child's, for which the parent waits. */
UNTIMED int main(int argc, char **argv) {
    for (char **step = argv + 1; step < argv + argc; step++) {
        char *value = strchr(*step, '=');
        if (!strcmp(*step, "child")) {
            if (fork())
                for (wait(NULL); strcmp(*step, "end") != 0;)
                    step++;
        } else if (!strcmp(*step, "end")) {
            exit(0);
        } else if (!strcmp(*step, "exec")) {
            require(!execvp(step[1], step + 1), *step);
        } else if (!strcmp(*step, "serve")) {
            serve();
        } else if (!strcmp(*step, "nobody")) {
            require(!setgid(NOBODY) && !setuid(NOBODY), *step);
        } else if (!strcmp(*step, "sandbox")) {
            enter_sandbox();
        } else if (!strcmp(*step, "no-descriptors")) {
            use_up_descriptors();
        } else {
            require(value != NULL, *step);
            *value = 0;
            step_with_value(*step, value + 1);
        }
    }
    return 0;
}
