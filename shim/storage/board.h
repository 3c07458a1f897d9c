/* The library's side of collector/tables/board.h. */
#pragma once

#include "collector/runs/membership.h"

/* Maps the run's board, if it has one that this process can reach. */
void board_join(const struct membership *membership);
void board_publish(const void *code, uint64_t value);
