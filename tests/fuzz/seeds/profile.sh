#!/bin/sh
# Writes real profiles into the folder $1: one process, and two ranks with stacks and a timeline.
set -eu
runs=$(mktemp -d)
trap 'rm -rf "$runs"' EXIT
phprof run -q -o "$runs" --name plain -s malloc,free --interval 1ms -- sh -c "sleep 0.005; ls" >/dev/null
for rank in 0 1; do
    OMPI_COMM_WORLD_RANK=$rank phprof run -q -o "$runs" --name job --by malloc --sample --stacks \
        --timeline 4 -- ls >/dev/null
done
rm -f "$1/plain" "$1/job"
phprof merge "$runs/plain" -o "$1/plain"
phprof merge "$runs/job" -o "$1/job"
