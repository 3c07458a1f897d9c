/* Calls two functions at a steady rate until its input ends. The first byte read starts a child
 * that calls a third, until the second. */
#include <poll.h>
#include <unistd.h>

static volatile unsigned sink;

static void often(void) {
    sink++;
}

static void sleepy(void) {
    usleep(5000);
}

static void visitor(void) {
    usleep(5000);
}

__attribute__((no_instrument_function)) static int is_readable(int fd) {
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0;
}

int main(void) {
    /* A call counts when it starts, so without this sleepy would be one call ahead of its rate. */
    usleep(5000);
    int stay[2] = {-1, -1};
    for (char byte;;) {
        for (int i = 0; i < 100; i++)
            often();
        sleepy();
        if (!is_readable(STDIN_FILENO))
            continue;
        if (read(STDIN_FILENO, &byte, 1) < 1)
            return 0;
        if (stay[1] >= 0) {
            close(stay[1]);
        } else if (!pipe(stay) && !fork()) {
            close(stay[1]);
            while (!is_readable(stay[0]))
                visitor();
            return 0;
        }
    }
}
