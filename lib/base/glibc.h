/* What is newer than glibc 2.28 and its kernel headers, the oldest that phprof is built with. */
#pragma once

#include <dirent.h>
#include <elf.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef PT_GNU_PROPERTY
#define PT_GNU_PROPERTY 0x6474e553
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif

#if !__GLIBC_PREREQ(2, 30)
#define gettid() ((pid_t)syscall(SYS_gettid))
#define getdents64(fd, entries, size) syscall(SYS_getdents64, fd, entries, size)
#endif

#if !__GLIBC_PREREQ(2, 32)
extern const char *const sys_sigabbrev[];
#define sigabbrev_np(number) ((unsigned)(number) < _NSIG ? sys_sigabbrev[number] : NULL)
#define strerrordesc_np(number)                                                                    \
    ((unsigned)(number) < (unsigned)_sys_nerr ? _sys_errlist[number] : NULL)
#endif

#if !__GLIBC_PREREQ(2, 33) && !defined(__sigsetjmp_cancel)
#define __sigsetjmp_cancel(place, saves_mask) __sigsetjmp((void *)(place), saves_mask)
#endif
