! Notified access from Fortran. Compile with -DMPIF_H, -DUSE_MPI or -DUSE_MPI_F08.

#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#define IERROR
#define LARGE_PUT MPI_Put_notify
#else
#define HANDLE(kind) integer
#define IERROR , ierror
#define LARGE_PUT MPI_Put_notify_c
#endif

program notified
#if defined(USE_MPI_F08)
  use mpi_f08
  use farside_mpix
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#ifdef MPIF_H
  include 'mpif.h'
#endif
  integer, parameter :: aint = MPI_ADDRESS_KIND, large = MPI_COUNT_KIND
  integer, volatile :: cells(4), sent, got(3)
  integer :: rank, other, counters, ierror
  integer(aint) :: address(1)
  integer(large) :: value
  HANDLE(MPI_Win) :: win
  HANDLE(MPI_Datatype) :: absolute
  HANDLE(MPI_Request) :: requests(2)

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  other = 1 - rank
  cells = [0, 0, 5, 40 + rank]
  sent = 10 + rank
  call MPI_Get_address(sent, address(1), ierror)
  call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, absolute, ierror)
  call MPI_Type_commit(absolute, ierror)
  call MPI_Win_create(cells, 16_aint, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, ierror)
  call MPI_Win_set_num_notify(win, MPI_INFO_NULL, 30 + rank IERROR)
  call MPI_Win_get_num_notify(win, other, counters IERROR)
  if (counters /= 30 + other) error stop 'number of counters'

  call MPI_Win_lock_all(0, win, ierror)
  call MPI_Put_notify(MPI_BOTTOM, 1, absolute, other, 0_aint, 1, MPI_INTEGER, 29, win IERROR)
  call LARGE_PUT(sent, 1_large, MPI_INTEGER, other, 1_aint, 1_large, MPI_INTEGER, 29, win IERROR)
  call MPI_Raccumulate_notify(sent, 1, MPI_INTEGER, other, 2_aint, 1, MPI_INTEGER, MPI_SUM, 29, &
                              win, requests(1) IERROR)
  call MPI_Get_accumulate_notify(sent, 1, MPI_INTEGER, got(1), 1, MPI_INTEGER, other, 2_aint, 1, &
                                 MPI_INTEGER, MPI_SUM, 29, win IERROR)
  call MPI_Rget_notify(got(2), 1, MPI_INTEGER, other, 3_aint, 1, MPI_INTEGER, 29, win, &
                       requests(2) IERROR)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
  if (got(2) /= 40 + other) error stop 'get'
  call MPIX_Win_wait_notify(win, 29, 5_large IERROR)
  if (any(cells(1:3) /= [10 + other, 10 + other, 25 + 2 * other])) error stop 'data'
  call MPI_Win_reset_notify_value(win, 29, value IERROR)
  if (value /= 5) error stop 'reset'
  call MPI_Win_get_notify_value(win, 29, value, ierror)
  if (value /= 0 .or. ierror /= MPI_SUCCESS) error stop 'value'
  call MPI_Win_unlock_all(win, ierror)
  if (got(1) /= 15 + rank) error stop 'get_accumulate'

  call MPI_Win_free(win, ierror)
  call MPI_Finalize(ierror)
  print '(a)', 'passed'
end program
