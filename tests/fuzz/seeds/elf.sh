#!/bin/sh
# Writes small programs into the folder $1, with a jump table, a loop and a tiny function.
set -eu
source='static int step(int n) { return n; }
int pick(int n, int *p) { switch (n) { case 0: return *p; case 1: return p[3] * n;
    case 2: return p[1] ^ 9; case 3: return -*p; case 4: return p[2] / 7; } return 0; }
void **last(void **p) { while (*p) p = *p; return p; }
int (*const pointer)(int) = step;
int main(int n, char **v) { return pick(n, (int *)last((void **)v)); }'
for flags in '-O2 -pie -fPIE' '-Os -no-pie -fno-pie'; do
    # shellcheck disable=SC2086
    echo "$source" | cc -x c - $flags -Wl,-z,noseparate-code,-z,norelro -o "$1/program${flags%% *}"
done
