/* Each rank calls work once more than its number, and each call sleeps argv[1] microseconds.
 * It prints its number, and how many nanoseconds those calls took, seen from inside and outside. */
#include "clock.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((noinline)) static uint64_t work(int microseconds) {
    uint64_t start = now_ns();
    usleep(microseconds);
    return now_ns() - start;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    uint64_t inside = 0, start = now_ns();
    for (int i = 0; i <= rank; i++)
        inside += work(argc > 1 ? atoi(argv[1]) : 20000);
    printf("%d %lu %lu\n", rank, inside, now_ns() - start);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
