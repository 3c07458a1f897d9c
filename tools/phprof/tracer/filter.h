/* What a seccomp filter can do to a system call, whatever its arguments. */
#pragma once

#include <linux/filter.h>
#include <stddef.h>

/* From the mildest. */
enum verdict { VERDICT_ALLOWS, VERDICT_MAY_FAIL, VERDICT_MAY_HARM };

/* The kernel has checked the program: its jumps lead forwards, and stay inside. */
enum verdict filter_verdict(const struct sock_filter *program, size_t length, int system_call);
