/* What the kernel says of the CPU time of a recording process that still lives. It may be the
 * caller's own process, or another. */
#pragma once

#include "collector/tables/tables_header.h"

#include "lib/base/buffer.h"

#include <stdbool.h>

uint64_t usage_pid_namespace(void); /* the caller's */

/* 0 if the caller cannot tell. */
uint64_t usage_process_cpu_ns(const struct tables_header *tables);

struct thread_usage {
    uint64_t cpu_ns;   /* of a running thread, it can be a scheduler tick behind */
    uint64_t delay_ns; /* in which it was ready, but had no CPU */
};

bool usage_of_thread(const struct tables_header *tables, uint32_t tid, struct thread_usage *usage);
bool usage_of_this_thread(struct thread_usage *usage);

/* Appends the start of the process's command line, if the caller can tell. */
void usage_command_line(const struct tables_header *tables, struct buffer *text);
