/* The one gate for the library's system calls. A seccomp filter may kill the process for any call
 * that the program itself does not make. So once the gate is closed they fail, with EPERM, without
 * reaching the kernel: those made here, and those made through libc. */
#pragma once

#include <stdbool.h>

void gate_close(void);
/* For code that has something better to do than to try and fail. */
bool gate_is_closed(void);

/* Needs no guard. Returns the kernel's answer, in which an error is negative. */
long gate_syscall(long number, long first, long second, long third, long fourth);
