// Plays the script on stdin against the hooks. Its words:
//   ( F S   call function F from site S      )   return
//   + N     let N nanoseconds pass           t   play up to the matching ) in a new thread
//   [       play up to the matching ) as     f   the same in a child process
//           the target of a jump             j   jump there
//   k       die by SIGKILL
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void __cyg_profile_func_enter(void *function, void *site);
void __cyg_profile_func_exit(void *function, void *site);

uint64_t scripted_ns;
static char script[1 << 24], *cursor = script;
static jmp_buf *target;

#define EIGHT(each, n)                                                                             \
    each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define DEFINE(n)                                                                                  \
    long f##n(long x) {                                                                            \
        return x * 1##n;                                                                           \
    }
#define LIST(n) f##n,
EIGHT(DEFINE, 0)
EIGHT(DEFINE, 1)
static long (*const functions[])(long) = {EIGHT(LIST, 0) EIGHT(LIST, 1)};

static void *play(void *unused);

static uint64_t number(void) {
    return strtoull(cursor, &cursor, 10);
}

static void skip_block(void) {
    for (int depth = 1; depth; cursor++)
        depth += *cursor == ')'
                     ? -1
                     : *cursor == '(' || *cursor == '[' || *cursor == 't' || *cursor == 'f';
}

__attribute__((noinline)) static void call(void) {
    void *function = (void *)functions[number()], *site = (char *)play + number();
    __cyg_profile_func_enter(function, site);
    play(NULL);
    __cyg_profile_func_exit(function, site);
}

__attribute__((noinline)) static void catch_jump(void) {
    jmp_buf here, *outer = target;
    char *start = cursor;
    target = &here;
    if (!setjmp(here))
        play(NULL);
    target = outer;
    cursor = start;
    skip_block();
}

static void in_child(void) {
    if (fork() == 0) {
        play(NULL);
        exit(0);
    }
    wait(NULL);
    skip_block();
}

static void *play(void *unused) {
    for (pthread_t thread; *cursor && *cursor != ')';) {
        char word = *cursor++;
        if (word == '(')
            call();
        else if (word == '+')
            scripted_ns += number();
        else if (word == '[')
            catch_jump();
        else if (word == 'j')
            longjmp(*target, 1);
        else if (word == 'f')
            in_child();
        else if (word == 'k')
            raise(SIGKILL);
        else if (word == 't' && !pthread_create(&thread, NULL, play, NULL))
            pthread_join(thread, NULL);
    }
    cursor += *cursor == ')';
    return unused;
}

int main(void) {
    if (!fread(script, 1, sizeof script - 1, stdin))
        return 1;
    scripted_ns = 1ULL << 56;
    play(NULL);
}
