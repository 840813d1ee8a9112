! One key and one error handler, on a window of each rank alone and on one of the world.

module callbacks
  implicit none
  include 'mpif.h'
  integer :: deletions = 0, errors = 0

contains

  subroutine on_delete(window, keyval, value, state, error)
    integer :: window, keyval, error
    integer(MPI_ADDRESS_KIND) :: value, state
    deletions = deletions + int(value)
    error = MPI_SUCCESS
  end subroutine

  subroutine on_error(window, code)
    integer :: window, code
    errors = errors + 1
  end subroutine

end module

program owners
  use callbacks
  implicit none
  integer, parameter :: aint = MPI_ADDRESS_KIND
  integer :: comms(2), wins(2), keyval, handler, i, ierror
  integer(aint) :: base, value
  logical :: found, right = .true.

  call MPI_Init(ierror)
  comms = [MPI_COMM_SELF, MPI_COMM_WORLD]
  call MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, on_delete, keyval, 0_aint, ierror)
  call MPI_Win_create_errhandler(on_error, handler, ierror)
  do i = 1, 2
    call MPI_Win_allocate(64_aint * i, 1, MPI_INFO_NULL, comms(i), base, wins(i), ierror)
    call MPI_Win_set_attr(wins(i), keyval, 10_aint**i, ierror)
    call MPI_Win_set_errhandler(wins(i), handler, ierror)
  end do
  call MPI_Errhandler_free(handler, ierror)
  do i = 1, 2
    call MPI_Win_get_attr(wins(i), keyval, value, found, ierror)
    right = right .and. found .and. value == 10**i
    call MPI_Win_get_attr(wins(i), MPI_WIN_SIZE, value, found, ierror)
    right = right .and. found .and. value == 64 * i
    call MPI_Win_call_errhandler(wins(i), MPI_ERR_OTHER, ierror)
    call MPI_Win_free(wins(i), ierror)
  end do
  call MPI_Finalize(ierror)
  if (.not. right .or. deletions /= 110 .or. errors /= 2) error stop
  print '(a)', 'passed'
end program
