! The installed Fortran wrapper, module and library reach farside, with Fortran's own datatypes.
program fortran_test
  use mpi_f08
  implicit none
  real(8), asynchronous :: total(2), part(2)
  integer :: ranks
  type(MPI_Win) :: win

  call MPI_Init()
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  total = 0
  part = [1.5d0, 2.5d0]
  call MPI_Win_create(total, 16_MPI_ADDRESS_KIND, 8, MPI_INFO_NULL, MPI_COMM_WORLD, win)
  call MPI_Win_fence(0, win)
  call MPI_Accumulate(part, 2, MPI_REAL8, 0, 0_MPI_ADDRESS_KIND, 2, MPI_REAL8, MPI_SUM, win)
  call MPI_Win_fence(0, win)
  call MPI_Bcast(total, 2, MPI_REAL8, 0, MPI_COMM_WORLD)
  call MPI_Win_free(win)
  call MPI_Finalize()
  if (any(total /= ranks * part)) error stop 'wrong sums'
end program fortran_test
