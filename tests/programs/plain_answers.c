/* Answers "work N" as restless.cpp does, with nothing but libc. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((noinline)) long known_work(long value) {
    return value * 3 + getppid();
}

int main(void) {
    char line[64];
    long sum = 0;
    while (printf("%ld\n", sum) > 0 && !fflush(stdout) && fgets(line, sizeof line, stdin))
        for (long left = strtol(line + strlen("work"), NULL, 10); left > 0; left--)
            sum += known_work(left);
    return 0;
}
