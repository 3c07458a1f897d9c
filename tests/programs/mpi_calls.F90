! BINDING chooses mpif.h (1), use mpi (2) or use mpi_f08 (3).
program mpi_calls
#if BINDING == 2
  use mpi
#elif BINDING == 3
  use mpi_f08
#endif
  implicit none
#if BINDING == 1
  include 'mpif.h'
#endif
  integer :: status, i, one = 1, total
  call MPI_Init(status)
  do i = 1, 10
    call MPI_Barrier(MPI_COMM_WORLD, status)
  end do
  call MPI_Allreduce(one, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, status)
  call MPI_Finalize(status)
end program
