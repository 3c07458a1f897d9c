/* What glibc exports, but declares in no header. */
#pragma once

/* With no module to belong to, a handler outlasts every library's destructors. glibc also
 * gives it the exit status. */
int __cxa_atexit(void (*handler)(void *, int), void *argument, void *module);
int __cxa_at_quick_exit(void (*handler)(void *, int), void *module);
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *module);

int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *module_address);
