#include "tools/phprof/record/sampling.h"

#include "collector/tables/clock.h"
#include "lib/text/message.h"
#include "tools/phprof/record/aside.h"
#include "tools/phprof/record/descriptors.h"
#include "tools/phprof/sampler/proc.h"
#include "tools/phprof/sampler/refusal.h"
#include "tools/phprof/sampler/samples_file.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SAMPLER_NAME "phprof-sampler"

enum { PATIENCE_MS = 10000 };

bool sampling_is_wanted(const struct settings *settings) {
    return settings_want_overview(settings, false) && !settings->paused;
}

static int make_board(void) {
    struct rlimit size;
    if (getrlimit(RLIMIT_FSIZE, &size) || size.rlim_cur < sizeof(struct board))
        return -1;
    int fd = descriptor_past_standard(memfd_create(BOARD_NAME, MFD_CLOEXEC));
    if (fd < 0 || !ftruncate(fd, sizeof(struct board)))
        return fd;
    close(fd);
    return -1;
}

struct sampling sampling_prepare(const struct settings *settings, struct membership *membership) {
    int ends[2];
    if (!sampling_is_wanted(settings) || !socket_pair_open(ends))
        return (struct sampling){.socket = -1, .far_end = -1, .board = -1};
    struct sampling sampling = {
        ends[0], ends[1], make_board(),
        .setup = {.run = membership->run,
                  .rank = membership->rank,
                  .clock = settings->clock == CLOCK_CPU ? CLOCK_CPU : CLOCK_TSC,
                  .is_chosen = settings->sample_chosen}};
    membership->board = sampling.board < 0 ? 0 : sampling.board;
    return sampling;
}

static bool is_readable(int fd, int patience_ms) {
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, patience_ms) > 0;
}

static void tell(int socket, struct sampler_news news) {
    send(socket, &news, sizeof news, MSG_NOSIGNAL);
}

/* Returns whether the sampler has more to do. It takes two looks to see an end that the kernel did
 * not report. */
static bool answer(struct sampler *sampler, int socket) {
    struct program_end end;
    bool is_told = recv(socket, &end, sizeof end, 0) > 0, goes_on = sampler_look(sampler);
    goes_on = goes_on && sampler_look(sampler);
    if (is_told)
        ledger_settle(&sampler->tasks.ledger, &end);
    sampler_save(sampler, true);
    tell(socket,
         (struct sampler_news){goes_on ? NEWS_STAYING : NEWS_LEAVING, sampler_refusal(sampler)});
    return goes_on;
}

static void sample_to_the_end(struct sampler *sampler, int socket) {
    bool has_ended;
    do
        has_ended = sampler_wait(sampler, socket);
    while (!has_ended && sampler_look(sampler));
    if (!has_ended)
        events_close(&sampler->events);
    if (!answer(sampler, socket))
        return;
    do
        sampler_wait(sampler, -1);
    while (sampler_look(sampler));
    sampler_save(sampler, true);
}

static void sample_until_detached(struct sampler *sampler, int socket) {
    bool is_told = false;
    while (sampler_look(sampler) && !is_told)
        is_told = sampler_wait(sampler, socket);
    sampler_save(sampler, true);
    tell(socket, (struct sampler_news){NEWS_LEAVING, sampler_refusal(sampler)});
}

static _Noreturn void be_sampler(const struct sampling *sampling) {
    static struct sampler sampler;
    struct sampler_setup setup = sampling->setup;
    int socket = sampling->far_end;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    prctl(PR_SET_DUMPABLE, 0); /* a seccomp filter may kill it */
    void *board = mmap(NULL, sizeof(struct board), PROT_READ, MAP_SHARED, sampling->board, 0);
    setup.board = board == MAP_FAILED ? NULL : board;
    step_aside(SAMPLER_NAME, socket);
    int refusal = sampler_begin(&sampler, &setup);
    pid_t first;
    if (recv(socket, &first, sizeof first, 0) != sizeof first)
        _exit(0);
    refusal = refusal ? refusal : sampler_follow(&sampler, first);
    tell(socket, (struct sampler_news){refusal ? NEWS_LEAVING : NEWS_SAMPLING, refusal});
    if (!refusal)
        (setup.is_attached ? sample_until_detached : sample_to_the_end)(&sampler, socket);
    _exit(0);
}

void sampling_start(struct sampling *sampling) {
    long pid = sampling->far_end < 0 ? -1 : syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (!pid)
        be_sampler(sampling);
    close(sampling->far_end);
    sampling->pid = pid > 0 ? (pid_t)pid : 0;
}

/* Returns false if the sampler is gone. One that does not answer is killed. */
static bool ask(struct sampling *sampling, const void *question, size_t size) {
    send(sampling->socket, question, size, MSG_NOSIGNAL);
    if (!is_readable(sampling->socket, PATIENCE_MS)) {
        kill(sampling->pid, SIGKILL);
        return false;
    }
    ssize_t got;
    do /* A reset says only that our question was not read. Any news follow it. */
        got = recv(sampling->socket, &sampling->news, sizeof sampling->news, 0);
    while (got < 0 && errno == ECONNRESET);
    return got > 0;
}

void sampling_follow(struct sampling *sampling, pid_t first) {
    if (sampling->pid && !ask(sampling, &first, sizeof first))
        sampling->news = (struct sampler_news){NEWS_LEAVING, REFUSAL_FATAL};
}

void sampling_finish(struct sampling *sampling, const struct program_end *end) {
    if (sampling->news.stage == NEWS_SAMPLING && !ask(sampling, end, sizeof *end)) {
        buffer_add_text(&sampling->trouble, "the sampler failed, so its last samples are missing");
        sampling->news.stage = NEWS_LEAVING;
    } else if (sampling->news.refusal) {
        buffer_add_text(&sampling->trouble, "the sampler could not run: ");
        refusal_explain(&sampling->trouble, sampling->news.refusal);
    }
}

void sampling_conclude(struct sampling *sampling, struct buffer *lines) {
    const struct sampler_setup *setup = &sampling->setup;
    if (sampling->trouble.size && (setup->rank > 0 || run_has_files(&setup->run)))
        samples_save_note(&setup->run, setup->clock, sampling->trouble.bytes);
    else if (sampling->trouble.size && lines)
        message_add(lines, "%s", sampling->trouble.bytes);
    buffer_free(&sampling->trouble);
    close(sampling->socket);
    close(sampling->board);
}

void sampling_tidy(const struct sampling *sampling) {
    if (sampling->news.stage == NEWS_LEAVING)
        waitpid(sampling->pid, NULL, __WALL);
}
