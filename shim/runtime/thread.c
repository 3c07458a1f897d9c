#include "shim/runtime/thread.h"

struct wiped wiped;
static const uint64_t no_ticket;
__thread struct thread_state self = {.ticket = &no_ticket, .counting = NOT_COUNTING};
bool libc_is_patched;
