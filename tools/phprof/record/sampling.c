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
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SAMPLER_NAME "phprof-sampler"

enum { HEAD_START_MS = 3 }; /* a program that ends sooner is not worth a sampler */
enum { PATIENCE_MS = 10000 };

enum stage { UNHEARD_OF, OPENING, SAMPLING, STAYING, LEAVING };

/* What the sampler tells the command. */
struct news {
    enum stage stage;
    int refusal;
    pid_t pid;
};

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

/* The kernel's slow first opening must be over before the program starts. */
static void warm_up(void) {
    if (!prctl(PR_GET_SECCOMP))
        return (void)events_warm_up();
    long pid = syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (!pid)
        _exit(prctl(PR_SET_DUMPABLE, 0) || !events_warm_up());
    if (pid > 0)
        waitpid((pid_t)pid, NULL, __WALL);
}

struct sampling sampling_prepare(const struct settings *settings, struct membership *membership) {
    int ends[2];
    if (!sampling_is_wanted(settings) || !socket_pair_open(ends))
        return (struct sampling){.socket = -1, .far_end = -1, .board = -1};
    warm_up();
    struct sampling sampling = {
        ends[0], ends[1], make_board(),
        .setup = {.run = membership->run,
                  .started_unix_ns = system_ns(CLOCK_REALTIME),
                  .rank = membership->rank,
                  .clock = settings->clock == CLOCK_CPU ? CLOCK_CPU : CLOCK_TSC,
                  .is_chosen = settings->sample_chosen}};
    membership->board = sampling.board < 0 ? 0 : sampling.board;
    return sampling;
}

static bool is_readable(int fd, int patience_ms) {
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, patience_ms) > 0;
}

static void tell(int socket, enum stage stage, int refusal) {
    send(socket, &(struct news){stage, refusal, getpid()}, sizeof(struct news), MSG_NOSIGNAL);
}

/* Returns whether the sampler has more to do. */
static bool answer(struct sampler *sampler, int socket) {
    struct program_end end;
    bool is_told = recv(socket, &end, sizeof end, 0) > 0, goes_on = sampler_look(sampler);
    if (is_told)
        ledger_settle(&sampler->tasks.ledger, &end);
    sampler_save(sampler, true);
    tell(socket, goes_on ? STAYING : LEAVING, sampler_refusal(sampler));
    return goes_on;
}

static void sample_to_the_end(struct sampler *sampler, int socket) {
    bool has_ended = false;
    while (!has_ended && sampler_look(sampler))
        has_ended = sampler_wait(sampler, socket);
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
    tell(socket, LEAVING, sampler_refusal(sampler));
}

static _Noreturn void be_sampler(const struct sampling *sampling, pid_t program) {
    static struct sampler sampler;
    struct sampler_setup setup = sampling->setup;
    struct buffer mark = {0};
    if (!setup.is_attached)
        buffer_printf(&mark, MEMBERSHIP_VARIABLE "=%s", getenv(MEMBERSHIP_VARIABLE));
    void *board = mmap(NULL, sizeof(struct board), PROT_READ, MAP_SHARED, sampling->board, 0);
    setup.board = board == MAP_FAILED ? NULL : board;
    setup.first = program;
    setup.mark = mark.bytes;
    step_aside(SAMPLER_NAME, sampling->far_end);
    tell(sampling->far_end, OPENING, 0);
    int refusal = sampler_begin(&sampler, &setup);
    tell(sampling->far_end, refusal ? LEAVING : SAMPLING, refusal);
    if (!refusal)
        (setup.is_attached ? sample_until_detached : sample_to_the_end)(&sampler,
                                                                        sampling->far_end);
    _exit(0);
}

/* Even a program that ends at once may leave a daemon behind. */
static bool is_worth_sampling(const struct sampling *sampling) {
    bool has_ended = is_readable(sampling->far_end, HEAD_START_MS);
    return !has_ended || proc_latest_pid(0) != getpid();
}

pid_t sampling_start(const struct sampling *sampling, pid_t program) {
    long pid = sampling->far_end >= 0 && is_worth_sampling(sampling)
                   ? syscall(SYS_clone, 0, 0, 0, 0, 0)
                   : -1;
    if (!pid)
        be_sampler(sampling, program);
    close(sampling->far_end);
    close(sampling->board);
    return pid > 0 ? (pid_t)pid : 0;
}

enum hearing { HEARD, SILENT, GONE };

static enum hearing listen_to(int socket, struct news *news) {
    if (!is_readable(socket, PATIENCE_MS))
        return SILENT;
    ssize_t size = recv(socket, news, sizeof *news, 0);
    /* A reset says only that our message was not read. Any news follow it. */
    return size > 0 || (size < 0 && errno == ECONNRESET) ? HEARD : GONE;
}

bool sampling_finish(struct sampling *sampling, const struct program_end *end) {
    struct news news = {UNHEARD_OF, 0, 0};
    enum hearing hearing = sampling->socket < 0 ? GONE : HEARD;
    if (hearing == HEARD)
        send(sampling->socket, end, sizeof *end, MSG_NOSIGNAL);
    if (system_ns(CLOCK_REALTIME) - sampling->setup.started_unix_ns < HEAD_START_MS * 1000000ULL)
        return false;
    while (hearing == HEARD && news.stage < STAYING)
        hearing = listen_to(sampling->socket, &news);
    if (news.refusal || news.stage == OPENING) {
        buffer_add_text(&sampling->trouble, "the sampler could not run: ");
        refusal_explain(&sampling->trouble, news.refusal ? news.refusal : REFUSAL_FATAL);
    } else if (news.stage == SAMPLING) {
        buffer_add_text(&sampling->trouble, "the sampler failed, so its last samples are missing");
        if (hearing == SILENT)
            kill(news.pid, SIGKILL);
    }
    return news.stage == LEAVING || hearing == GONE;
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
