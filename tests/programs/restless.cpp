// Never stops doing what makes attaching hard, and aborts if any of it goes differently.
// Usage: restless PLUGIN HABIT..., where the first habit is the main thread's. It answers each line
// of stdin: "work N" calls known_work N times, and "fork" and "exec" start a child that does.
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <map>
#include <poll.h>
#include <stdexcept>
#include <string>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define REQUIRE(condition)                                                                         \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "line %d: %s: errno %d\n", __LINE__, #condition, errno), abort()))
#define KEPT extern "C" __attribute__((noinline, noipa))

static char **arguments;

KEPT long known_work(long value) {
    return value * 3 + getppid();
}

KEPT long tiny(long value) {
    return value + 1;
}

// Its loop runs through the bytes that a patch replaces.
KEPT long loop_at_entry(volatile long *left) {
    while (--*left > 0)
        continue;
    return *left;
}

KEPT void thrower(int depth) {
    std::string held(40, 'x');
    if (!depth)
        throw std::runtime_error(held);
    thrower(depth - 1);
}

static double now_ms() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static void allocate() {
    std::vector<std::vector<unsigned>> blocks(64);
    for (unsigned i = 1;; i = i * 1664525 + 1013904223) {
        auto &block = blocks[i >> 26];
        REQUIRE(block.empty() || block.front() == block.back());
        block = std::vector<unsigned>(1 + (i >> 8) % (i & 64 ? 50 : 2000), i);
    }
}

static void load() {
    for (;;) {
        void *plugin = dlopen(arguments[1], RTLD_NOW);
        REQUIRE(plugin);
        auto step = (long (*)(long))dlsym(plugin, "plugin_step");
        REQUIRE(step && step(20) == 41);
        REQUIRE(!dlsym(plugin, "absent"));
        for (volatile long left = 200; left;)
            left = left - 1;
        const char *reason = dlerror();
        REQUIRE(reason && strstr(reason, "absent"));
        REQUIRE(!dlclose(plugin));
    }
}

static void raise_exceptions() {
    for (;;) {
        try {
            thrower(3);
            REQUIRE(!"thrown");
        } catch (const std::runtime_error &error) {
            REQUIRE(strlen(error.what()) == 40);
        }
    }
}

static void wait_in_epoll() {
    int poller = epoll_create1(0);
    for (epoll_event event;;) {
        double start = now_ms();
        REQUIRE(epoll_wait(poller, &event, 1, 30) == 0 && now_ms() - start >= 29);
    }
}

static void sleep_in_many_ways() {
    sigset_t never;
    sigemptyset(&never);
    sigaddset(&never, SIGUSR2);
    for (const timespec time = {0, 20000000};;) {
        double start = now_ms();
        REQUIRE(!nanosleep(&time, nullptr));
        REQUIRE(!poll(nullptr, 0, 20));
        REQUIRE(sigtimedwait(&never, nullptr, &time) < 0 && errno == EAGAIN);
        REQUIRE(now_ms() - start >= 59);
    }
}

static void write_long() {
    enum { SIZE = 1 << 20, PERIOD = 251 };
    static char bytes[SIZE];
    int ends[2];
    REQUIRE(!pipe(ends));
    for (int i = 0; i < SIZE; i++)
        bytes[i] = (char)(i % PERIOD);
    std::thread([from = ends[0]] {
        char piece[16384];
        for (long at = 0, got; (got = read(from, piece, sizeof piece)) > 0; usleep(200))
            for (long i = 0; i < got; i++, at++)
                REQUIRE(piece[i] == (char)(at % SIZE % PERIOD));
        REQUIRE(!"read");
    }).detach();
    for (iovec thirds[] = {{bytes, 1000}, {bytes + 1000, 500000}, {bytes + 501000, SIZE - 501000}};
         ;)
        REQUIRE(write(ends[1], bytes, SIZE) == SIZE && writev(ends[1], thirds, 3) == SIZE);
}

// errno and the vector registers are live at every instruction.
static void compute() {
    typedef double vector __attribute__((vector_size(64)));
    for (volatile int *error = &errno;;) {
        vector sum = {}, one = sum + 1;
        *error = EDOM;
        for (int i = 0; i < 100000; i++) {
            sum += one;
            asm volatile("" ::: "memory");
        }
        volatile long left = 100000;
        REQUIRE(sum[0] == 100000 && sum[7] == 100000 && !loop_at_entry(&left) && *error == EDOM);
        for (long i = 0; i < 10000; i++)
            REQUIRE(tiny(i) == i + 1);
    }
}

static void mask_alarm(int how) {
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(how, &alarm, nullptr);
}

// Its handlers linger, so that their frames hold places inside patched code.
static void compute_under_signals() {
    const itimerval often = {{0, 1000}, {0, 1000}};
    signal(SIGALRM, [](int) {
        for (double start = now_ms(); now_ms() - start < 0.3;)
            continue;
    });
    mask_alarm(SIG_UNBLOCK);
    setitimer(ITIMER_REAL, &often, nullptr);
    compute();
}

static void start_threads() {
    for (;; usleep(500))
        std::thread([] { REQUIRE(tiny(1) == 2); }).join();
}

// From glibc 2.41 on fork blocks signals, and a child that ended by then would wake another thread.
static void fork_children() {
    for (int status, gate[2];; usleep(5000)) {
        REQUIRE(!pipe(gate));
        pid_t child = fork();
        close(gate[1]);
        if (!child)
            _exit((int)tiny(6 + read(gate[0], &status, 1)));
        close(gate[0]);
        REQUIRE(waitpid(child, &status, 0) == child && status == 7 << 8);
    }
}

static void answer() {
    for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        pid_t child = line[0] == 'w' ? -1 : fork();
        if (!child && line[0] == 'e')
            execv(arguments[0], arguments);
        if (child > 0)
            waitpid(child, nullptr, 0);
        for (long left = child < 0 ? strtol(line + strlen("work"), nullptr, 10) : 0; left--;)
            known_work(left);
        printf("%d\n", getpid());
    }
    fflush(stdout);
    _exit(0);
}

int main(int count, char **words) {
    static const std::map<std::string, void (*)()> habits = {{"allocate", allocate},
                                                             {"load", load},
                                                             {"throw", raise_exceptions},
                                                             {"epoll", wait_in_epoll},
                                                             {"sleep", sleep_in_many_ways},
                                                             {"write", write_long},
                                                             {"compute", compute},
                                                             {"signals", compute_under_signals},
                                                             {"threads", start_threads},
                                                             {"fork", fork_children},
                                                             {"answer", answer}};
    arguments = words;
    mask_alarm(SIG_BLOCK);
    for (int i = 3; i < count; i++)
        std::thread(habits.at(words[i])).detach();
    printf("%d\n", getpid());
    fflush(stdout);
    habits.at(words[2])();
}
