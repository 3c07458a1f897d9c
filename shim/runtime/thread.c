#include "shim/runtime/thread.h"

struct wiped wiped;
__thread struct thread_state self;
bool libc_is_patched;
