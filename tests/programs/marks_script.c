/* Makes the marks that its arguments spell: `phase=load repeat=3 { begin=a sleep=2 end } kill`.
 * In a name, # is a number that rises; NULL and HUGE are what they say. With hooks, only `work` and
 * `call` are timed. */
#include <errno.h>
#include <phprof.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define UNTIMED __attribute__((no_instrument_function))
#define TIMED __attribute__((noinline))

enum { HUGE_BYTES = 1 << 20, MOST_EVENTS = 64, MOST_SPANS = 1 << 17 };
static char huge[HUGE_BYTES];
static pthread_t threads[16];
static int thread_count;
static char *volatile held;
static phprof_span spans[MOST_SPANS];
static unsigned spans_begun, spans_ended;

UNTIMED static void *perform(void *words);

/* Outlasts a tick of the coarsest counter, so that its path has some time. */
TIMED void work(void) {
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do
        clock_gettime(CLOCK_MONOTONIC, &now);
    while (now.tv_sec == start.tv_sec && now.tv_nsec < start.tv_nsec + 2000);
}

TIMED void call(char **words) {
    perform(words);
    __asm__ volatile("");
}

UNTIMED static const char *name_of(const char *text) {
    static __thread char buffer[64];
    static __thread long serial;
    if (!text || !strcmp(text, "NULL"))
        return NULL;
    if (!strcmp(text, "HUGE"))
        return *huge ? huge : memset(huge, 'h', sizeof huge - 1);
    snprintf(buffer, sizeof buffer, strchr(text, '#') ? "%s%ld" : "%s", text, serial++);
    return buffer;
}

UNTIMED static void spin(long ms) {
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < ms * 1000000);
}

UNTIMED static void get(const char *name) {
    struct phprof_stats stats;
    int found = phprof_get(name, &stats);
    printf("{\"found\": %d, \"calls\": %lu, \"timed_calls\": %lu, \"total_ns\": %.0f, "
           "\"self_ns\": %.0f, \"mean_ns\": %.0f, \"min_ns\": %.0f, \"max_ns\": %.0f, "
           "\"self_cpu_ns\": %.0f, \"blocked_ns\": %.0f}\n",
           found, stats.calls, stats.timed_calls, stats.total_ns, stats.self_ns, stats.mean_ns,
           stats.min_ns, stats.max_ns, stats.self_cpu_ns, stats.blocked_ns);
}

UNTIMED static void list_events(void) {
    phprof_event events[MOST_EVENTS];
    size_t count = phprof_events(events, MOST_EVENTS);
    for (size_t i = 0; i < count; i++)
        printf("%c%s%u ", events[i].is_end ? '-' : '+', events[i].name, events[i].depth);
}

UNTIMED static void in_child(char **words) {
    if (!fork()) {
        perform(words);
        exit(0);
    }
    wait(NULL);
}

UNTIMED static void in_scope(const char *name, char **words) {
    PHPROF_SCOPE(name);
    perform(words);
}

#define IS(word) (!strncmp(*words, word, length) && !(word)[length])

UNTIMED static int mark(char **words, size_t length, const char *value) {
    int before = errno = EDOM;
    if (IS("begin"))
        phprof_begin(name_of(value));
    else if (IS("end"))
        phprof_end();
    else if (IS("next"))
        phprof_next(name_of(value));
    else if (IS("start"))
        phprof_start(name_of(value));
    else if (IS("stop"))
        phprof_stop(name_of(value));
    else if (IS("span"))
        spans[spans_begun++ % MOST_SPANS] = phprof_span_begin(name_of(value));
    else if (IS("end_span")) /* the oldest */
        phprof_span_end(spans[__atomic_fetch_add(&spans_ended, 1, __ATOMIC_RELAXED) % MOST_SPANS]);
    else if (IS("end_first_span"))
        phprof_span_end(spans[0]);
    else if (IS("label"))
        phprof_label(name_of(value));
    else if (IS("count"))
        phprof_count("items", atol(value));
    else if (IS("phase"))
        phprof_phase(name_of(value));
    else if (IS("pause"))
        phprof_pause();
    else if (IS("resume"))
        phprof_resume();
    else if (IS("reset"))
        phprof_reset();
    else if (IS("reset_thread"))
        phprof_reset_thread();
    else
        return 0;
    if (errno != before)
        abort();
    return 1;
}

UNTIMED static int query(char **words, size_t length, const char *value, long number) {
    if (IS("get"))
        get(name_of(value));
    else if (IS("peek"))
        phprof_get(value, &(phprof_stats){0});
    else if (IS("print"))
        phprof_print(stdout, (int)number);
    else if (IS("keep"))
        phprof_keep_events((size_t)number);
    else if (IS("events"))
        list_events();
    else
        return 0;
    return 1;
}

UNTIMED static int block(char **words, size_t length, const char *value, long number) {
    if (IS("repeat"))
        while (number--)
            perform(words + 2);
    else if (IS("scope"))
        in_scope(name_of(value), words + 2);
    else if (IS("call"))
        call(words + 2);
    else if (IS("thread"))
        pthread_create(&threads[thread_count++], NULL, perform, words + 2);
    else if (IS("fork"))
        in_child(words + 2);
    else
        return 0;
    return 1;
}

UNTIMED static void act(char **words, size_t length, long number) {
    if (IS("work"))
        while (number--)
            work();
    else if (IS("sleep"))
        usleep((unsigned)number * 1000);
    else if (IS("spin"))
        spin(number);
    else if (IS("hold"))
        held = memset(malloc((size_t)number << 20), 1, (size_t)number << 20);
    else if (IS("free"))
        free(held);
    else if (IS("join"))
        while (thread_count)
            pthread_join(threads[--thread_count], NULL);
    else if (IS("wait") && puts("waiting") && !fflush(stdout))
        getchar();
    else if (IS("descriptor"))
        printf("%d\n", dup(0));
    else if (IS("exec"))
        execl("/bin/true", "true", NULL);
    else
        raise(IS("kill") ? SIGKILL : SIGABRT);
}

UNTIMED static char **end_of_block(char **words) {
    for (int depth = 0; *words; words++) {
        depth += (**words == '{') - (**words == '}');
        if (!depth)
            return words;
    }
    abort();
}

static void *perform(void *argument) {
    for (char **words = argument; *words && **words != '}'; words++) {
        size_t length = strcspn(*words, "=");
        const char *value = (*words)[length] ? *words + length + 1 : NULL;
        long number = value ? strtol(value, NULL, 0) : 0;
        if (block(words, length, value, number)) {
            words = end_of_block(words + 1);
        } else if (!mark(words, length, value) && !query(words, length, value, number)) {
            act(words, length, number);
        }
    }
    return NULL;
}

UNTIMED int main(int count, char **words) {
    (void)count;
    perform(words + 1);
    return 0;
}
