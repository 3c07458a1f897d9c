// Prints what an unwinder says of the callers of timed functions: to a personality routine, to the
// visitor of a backtrace, and to the stop function of a forced unwind. LuaJIT relies on all this.
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <unwind.h>

#ifdef __x86_64__
enum { FRAME_POINTER = 6 };
#else
enum { FRAME_POINTER = 29 };
#endif

void case_call(void (*)(void)), case_through(void (*)(void (*)(void)), void (*)(void));

static struct { uintptr_t function, frame; } callers[2];
static int catcher;
static jmp_buf out;

// Returns which of the callers it is, or -1.
static int describe(const char *to, int actions, struct _Unwind_Context *context) {
    for (int i = 0; i < 2; i++) {
        uintptr_t frame = callers[i].frame;
        if (_Unwind_GetRegionStart(context) != callers[i].function)
            continue;
        printf("%s %d in %d: CFA %ld, IP %ld, frame pointer %ld\n", to, actions, i,
               (long)(_Unwind_GetCFA(context) - frame),
               (long)(_Unwind_GetIP(context) - callers[i].function),
               (long)(_Unwind_GetGR(context, FRAME_POINTER) - frame));
        return i;
    }
    return -1;
}

// The catcher goes on as if its call had returned.
__attribute__((used)) static _Unwind_Reason_Code personality(int version, _Unwind_Action actions,
                                                             uint64_t type,
                                                             struct _Unwind_Exception *exception,
                                                             struct _Unwind_Context *context) {
    (void)version, (void)type, (void)exception;
    if (describe("personality", actions, context) != catcher || actions & _UA_FORCE_UNWIND)
        return _URC_CONTINUE_UNWIND;
    return actions & _UA_SEARCH_PHASE ? _URC_HANDLER_FOUND : _URC_INSTALL_CONTEXT;
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *unused) {
    (void)unused;
    describe("backtrace", 0, context);
    return _URC_NO_REASON;
}

static _Unwind_Reason_Code stop(int version, _Unwind_Action actions, uint64_t type,
                                struct _Unwind_Exception *exception,
                                struct _Unwind_Context *context, void *unused) {
    (void)version, (void)type, (void)exception, (void)unused;
    if (describe("stop", actions, context) == 0)
        longjmp(out, 1);
    return _URC_NO_REASON;
}

#define BE_CALLER(i, name)                                                                         \
    __asm__ volatile(".cfi_personality 0x1b, personality");                                        \
    callers[i].function = (uintptr_t)name;                                                         \
    callers[i].frame = (uintptr_t)__builtin_frame_address(0)

__attribute__((noinline)) static void inner(void (*last)(void)) {
    BE_CALLER(1, inner);
    case_call(last);
    puts("inner goes on");
}

__attribute__((noinline)) static void outer(void (*last)(void)) {
    BE_CALLER(0, outer);
    case_through(inner, last);
    puts("outer goes on");
}

static struct _Unwind_Exception exception;

static void throw(void) {
    _Unwind_RaiseException(&exception);
    puts("not caught");
}

static void walk(void) {
    _Unwind_Backtrace(visit, NULL);
    puts("walked");
}

static void force(void) {
    _Unwind_ForcedUnwind(&exception, stop, NULL);
    puts("not stopped");
}

int main(void) {
    for (catcher = 0; catcher < 2; catcher++)
        outer(throw);
    outer(walk);
    if (!setjmp(out))
        outer(force);
}
