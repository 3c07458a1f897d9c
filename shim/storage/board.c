#include "shim/storage/board.h"

#include "collector/tables/board.h"
#include "lib/base/files.h"
#include "lib/base/strings.h"

#include <unistd.h>

static struct board *board;

/* The command may be gone, and its pid another's. */
void board_join(pid_t command, int fd) {
    char target[sizeof "/memfd:" BOARD_NAME] = "";
    struct path way = path_printf("/proc/%d/fd/%d", command, fd);
    if (board || !fd || readlink(way.text, target, sizeof target - 1) < 0 ||
        !ends_with(target, ":" BOARD_NAME))
        return;
    struct mapping file = file_map(way.text, PROT_READ | PROT_WRITE, MAP_SHARED, sizeof *board);
    if (file.size == sizeof *board)
        board = file.bytes;
    else
        file_unmap(file);
}

void board_leave(void) {
    if (board)
        file_unmap((struct mapping){board, sizeof *board});
    board = NULL;
}

void board_publish(const void *code, uint64_t value) {
    if (board)
        board_put(board, getpid(), (uintptr_t)code, value);
}
