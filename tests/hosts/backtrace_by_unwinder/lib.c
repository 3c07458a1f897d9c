// Walks the stack as Rust and Boost do, and prints every frame, named or not.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <unwind.h>

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *found) {
    Dl_info info = {0};
    dladdr((void *)_Unwind_GetIP(frame), &info);
    printf("%s, ", info.dli_sname ? info.dli_sname : "unnamed");
    ++*(int *)found;
    return _URC_NO_REASON;
}

__attribute__((noinline)) int case_trace(void) {
    int found = 0;
    _Unwind_Backtrace(visit, &found);
    return found;
}

__attribute__((noinline)) int case_outer(void) {
    int found = case_trace();
    printf("end: ");
    return found;
}
