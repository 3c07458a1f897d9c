#!/bin/sh
# Writes into the given folder the tables of shells that copy their own while they run.
set -eu
corpus=$1
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

seed() {
    name=$1
    shift
    # shellcheck disable=SC2016
    phprof run -q -o "$scratch" --name "$name" --max-memory 256K "$@" -- \
        sh -c 'cat /dev/shm/phprof-*-$$.tables >"$0"; true' "$corpus/$name"
}

seed plain -s 'malloc,free,strlen'
seed options -s 'malloc,strcmp' --timeline 16 --sample --stacks
seed cpu -s malloc --clock cpu
seed values --by 'malloc,strlen=arg1/text,wait3=arg2/int,close'

# Timers and phases, some of them still running.
root=$(dirname "$0")/../../..
cc -I"$root/include" -pthread "$root/tests/programs/marks_script.c" -o "$scratch/marked"
# shellcheck disable=SC2016
phprof run -q -o "$scratch" --name marks --max-memory 256K --cpu-time -- sh -c \
    '"$0"/marked phase=a start=t stop=t phase=b start=t begin=r stop=u kill & wait
     cat /dev/shm/phprof-*-$!.tables >"$1"' "$scratch" "$corpus/marks"
