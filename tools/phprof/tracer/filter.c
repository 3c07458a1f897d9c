#include "tools/phprof/tracer/filter.h"

#include "tools/phprof/tracer/cpu.h"

#include <linux/seccomp.h>
#include <sys/param.h>

/* What the accumulator holds on all ways to an instruction. */
struct knowledge {
    bool is_reached, is_known;
    uint32_t value;
};

static const struct knowledge unknown = {.is_reached = true};

static struct knowledge known(uint32_t value) {
    return (struct knowledge){true, true, value};
}

static void arrive(struct knowledge *there, struct knowledge brought) {
    bool agrees = brought.is_known && brought.value == there->value;
    *there = !there->is_reached ? brought : agrees ? *there : unknown;
}

static struct knowledge after(const struct sock_filter *step, struct knowledge before, int call) {
    if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k == offsetof(struct seccomp_data, nr))
        return known(call);
    if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k == offsetof(struct seccomp_data, arch))
        return known(NATIVE_AUDIT_ARCH);
    if (step->code == (BPF_ALU | BPF_AND | BPF_K) && before.is_known)
        return known(before.value & step->k);
    bool changes = BPF_CLASS(step->code) == BPF_LD || BPF_CLASS(step->code) == BPF_ALU ||
                   step->code == (BPF_MISC | BPF_TXA);
    return changes ? unknown : before;
}

static bool holds(const struct sock_filter *step, uint32_t value) {
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return value == step->k;
    case BPF_JGT:
        return value > step->k;
    case BPF_JGE:
        return value >= step->k;
    default:
        return value & step->k;
    }
}

static void jump(const struct sock_filter *step, struct knowledge *here) {
    bool is_decided = here->is_known && BPF_SRC(step->code) == BPF_K;
    if (BPF_OP(step->code) == BPF_JA)
        return arrive(here + 1 + step->k, *here);
    if (!is_decided || holds(step, here->value))
        arrive(here + 1 + step->jt, *here);
    if (!is_decided || !holds(step, here->value))
        arrive(here + 1 + step->jf, *here);
}

static enum verdict verdict_of(const struct sock_filter *step) {
    uint32_t action = step->k & SECCOMP_RET_ACTION_FULL;
    if (BPF_RVAL(step->code) != BPF_K)
        return VERDICT_MAY_HARM;
    if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG)
        return VERDICT_ALLOWS;
    return action == SECCOMP_RET_ERRNO ? VERDICT_MAY_FAIL : VERDICT_MAY_HARM;
}

enum verdict filter_verdict(const struct sock_filter *program, size_t length, int system_call) {
    struct knowledge *at = mem_zeroed(length + 1, sizeof *at);
    enum verdict worst = VERDICT_ALLOWS;
    at[0] = known(0);
    for (size_t i = 0; i < length; i++) {
        if (!at[i].is_reached)
            continue;
        if (BPF_CLASS(program[i].code) == BPF_RET)
            worst = MAX(worst, verdict_of(&program[i]));
        else if (BPF_CLASS(program[i].code) == BPF_JMP)
            jump(&program[i], &at[i]);
        else
            arrive(&at[i + 1], after(&program[i], at[i], system_call));
    }
    mem_free(at);
    return worst;
}
