! MPI and OpenMP, out of balance: rank 1 has twice the rows of rank 0, and later rows cost more.
module grid
  implicit none
contains
  function relax(rows) result(residual)
    integer, intent(in) :: rows
    real(8) :: residual
    integer :: row, cell
    residual = 0
    !$omp parallel do reduction(+:residual) schedule(static)
    do row = 1, rows
      do cell = 1, 4000 * row / rows
        residual = residual + sin(real(cell + row, 8))
      end do
    end do
  end function
end module

program solver
  use mpi
  use grid
  implicit none
  integer :: rank, step, error
  real(8) :: residual
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do step = 1, 20
    residual = relax(200 * (rank + 1))
    call MPI_Allreduce(MPI_IN_PLACE, residual, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, error)
  end do
  call MPI_Finalize(error)
end program
