/* The library's side of collector/tables/board.h. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Maps the run's board, if it has one that this process can reach. */
void board_join(pid_t command, int fd);
void board_leave(void);
void board_publish(const void *code, uint64_t value);
