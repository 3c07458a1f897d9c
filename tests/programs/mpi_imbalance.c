/* Each rank calls work once more than its number, and each call takes 20 ms. */
#include <mpi.h>
#include <unistd.h>

__attribute__((noinline)) static void work(void) {
    usleep(20000);
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i <= rank; i++)
        work();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
