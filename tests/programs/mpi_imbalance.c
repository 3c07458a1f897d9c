/* Each rank calls work once more than its number, and each call sleeps argv[1] microseconds. */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((noinline)) static void work(int microseconds) {
    usleep(microseconds);
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i <= rank; i++)
        work(argc > 1 ? atoi(argv[1]) : 20000);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
