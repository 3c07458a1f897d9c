// A server in small. Its argument says what is wrong with one request among thousands:
//   disk    it sleeps for 100 ms, three calls down      many    it makes very many short calls
//   stuck   two threads never return from theirs        forks   as disk, in two children in turn
// It prints the Unix time just before and after that request. With a second argument it first
// serves requests until its input ends.
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define TIMED __attribute__((noinline))
#else
#define TIMED __attribute__((noipa))
#endif
#define UNTIMED __attribute__((no_instrument_function))

enum { REQUESTS = 4000, USUAL_ROWS = 20, MANY_ROWS = 1000000 };
static volatile long sum;

TIMED void read_row(long row) {
    sum += row;
}

TIMED void read_disk(long ms) {
    if (ms < 0)
        puts("stuck"), fflush(stdout), pause();
    if (ms > 0)
        nanosleep(&(struct timespec){0, ms * 1000000}, NULL);
    sum++;
}

TIMED void load_page(long ms) {
    read_disk(ms);
    sum++;
}

TIMED void look_up(long rows, long ms) {
    for (long row = 0; row < rows; row++)
        read_row(row);
    load_page(0);
    load_page(ms);
    sum++;
}

TIMED void handle(long rows, long ms) {
    look_up(rows, ms);
    sum++;
}

UNTIMED static void print_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    printf("%ld%09ld\n", (long)now.tv_sec, now.tv_nsec);
    fflush(stdout);
}

TIMED void serve(long rows, long ms) {
    for (int i = 0; i < REQUESTS; i++) {
        if (i != REQUESTS / 2) {
            handle(USUAL_ROWS, 0);
            continue;
        }
        print_time();
        handle(rows, ms);
        print_time();
    }
}

TIMED void *worker(void *unused) {
    handle(1, -1);
    return unused;
}

int main(int count, char **words) {
    while (count > 2 && !poll(&(struct pollfd){0, POLLIN, 0}, 1, 1))
        handle(USUAL_ROWS, 0);
    if (!strcmp(words[1], "stuck")) {
        pthread_create(&(pthread_t){0}, NULL, worker, NULL);
        worker(NULL);
    }
    for (int child = 0; child < 2 && !strcmp(words[1], "forks"); child++) {
        if (!fork())
            return serve(USUAL_ROWS, 100), 0;
        wait(NULL);
    }
    if (!strcmp(words[1], "disk"))
        serve(USUAL_ROWS, 100);
    if (!strcmp(words[1], "many"))
        serve(MANY_ROWS, 0);
}
