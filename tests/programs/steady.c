/* Calls two functions at a steady rate until its input ends. Each byte read starts a child that
 * calls a third for a second. */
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

int main(void) {
    /* A call counts when it starts, so without this sleepy would be one call ahead of its rate. */
    usleep(5000);
    for (char byte;;) {
        for (int i = 0; i < 100; i++)
            often();
        sleepy();
        if (poll(&(struct pollfd){.events = POLLIN}, 1, 0) < 1)
            continue;
        if (read(STDIN_FILENO, &byte, 1) < 1)
            return 0;
        if (!fork()) {
            for (int i = 0; i < 200; i++)
                visitor();
            return 0;
        }
    }
}
