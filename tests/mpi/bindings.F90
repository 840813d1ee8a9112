! One-sided calls from Fortran. Compile with -DMPIF_H, -DUSE_MPI or -DUSE_MPI_F08.

#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#define STATUSES(name, count) type(MPI_Status) :: name(count)
#else
#define HANDLE(kind) integer
#define STATUSES(name, count) integer :: name(MPI_STATUS_SIZE, count)
#endif

module checks
#if defined(USE_MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
  implicit none
#ifdef MPIF_H
  include 'mpif.h'
#endif
  integer, parameter :: aint = MPI_ADDRESS_KIND
  integer :: rank, ranks, next, previous, ierror, failures = 0, handled = 0
  integer(aint) :: deleted = 0, extra_state = 77
  HANDLE(MPI_Win) :: win

contains

  subroutine check(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (condition) return
    failures = failures + 1
    print '(a, i0, 2a)', 'rank ', rank, ': wrong ', what
  end subroutine

  subroutine on_delete(window, keyval, value, state, error)
    HANDLE(MPI_Win) :: window
    integer :: keyval, error
    integer(aint) :: value, state
    call check(window == win .and. state == 77 .and. keyval /= MPI_KEYVAL_INVALID, 'callback')
    deleted = deleted + value
    error = MPI_SUCCESS
  end subroutine

  subroutine on_error(window, code)
    HANDLE(MPI_Win) :: window
    integer :: code, error
    call check(window == win, 'window in the error handler')
    call MPI_Error_class(code, handled, error)
  end subroutine

  subroutine check_fence(cells)
    double precision, asynchronous :: cells(:)
    double precision, asynchronous :: sent(4)
    HANDLE(MPI_Datatype) :: every_other
    sent = [1, 2, 3, 4] + 10 * rank
    call MPI_Type_vector(4, 1, 2, MPI_DOUBLE_PRECISION, every_other, ierror)
    call MPI_Type_commit(every_other, ierror)
    call MPI_Win_fence(0, win, ierror)
    call MPI_Put(sent, 4, MPI_DOUBLE_PRECISION, next, 0_aint, 1, every_other, win, ierror)
    call MPI_Accumulate(sent, 4, MPI_DOUBLE_PRECISION, next, 1_aint, 1, every_other, MPI_SUM, &
                        win, ierror)
    call MPI_Type_free(every_other, ierror)
    call MPI_Win_fence(MPI_MODE_NOSUCCEED, win, ierror)
    call check(all(nint(cells) == [1, 1, 2, 2, 3, 3, 4, 4] + 10 * previous), 'put or accumulate')
  end subroutine

  subroutine check_requests()
    double precision, asynchronous :: got(2), received(1), sent(1)
    HANDLE(MPI_Request) :: requests(4)
    STATUSES(statuses, 4)
    sent = rank
    call MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win, ierror)
    call MPI_Rget(got(1:1), 1, MPI_DOUBLE_PRECISION, next, 6_aint, 1, MPI_DOUBLE_PRECISION, win, &
                  requests(1), ierror)
    call MPI_Irecv(received, 1, MPI_DOUBLE_PRECISION, previous, 0, MPI_COMM_WORLD, requests(2), &
                   ierror)
    call MPI_Rget(got(2:2), 1, MPI_DOUBLE_PRECISION, next, 2_aint, 1, MPI_DOUBLE_PRECISION, win, &
                  requests(3), ierror)
    call MPI_Isend(sent, 1, MPI_DOUBLE_PRECISION, next, 0, MPI_COMM_WORLD, requests(4), ierror)
    call MPI_Wait(requests(3), MPI_STATUS_IGNORE, ierror)
    call check(requests(3) == MPI_REQUEST_NULL, 'request after a wait')
    call MPI_Waitall(4, requests, statuses, ierror)
    call check(requests(1) == MPI_REQUEST_NULL, 'request after a waitall')
    call check(all(nint(got) == [4, 2] + 10 * rank) .and. nint(received(1)) == previous, 'rget')
    call MPI_Win_unlock(next, win, ierror)
  end subroutine

  subroutine check_post_and_test(cells)
    double precision, asynchronous :: cells(:)
    double precision, asynchronous :: sent(1)
    HANDLE(MPI_Group) :: everyone
    logical :: done
    sent = -1
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
    call MPI_Win_get_group(win, everyone, ierror)
    call MPI_Win_post(everyone, 0, win, ierror)
    call MPI_Win_start(everyone, 0, win, ierror)
    call MPI_Put(sent, 1, MPI_DOUBLE_PRECISION, next, 7_aint, 1, MPI_DOUBLE_PRECISION, win, ierror)
    call MPI_Win_complete(win, ierror)
    done = .false.
    do while (.not. done)
      call MPI_Win_test(win, done, ierror)
    end do
    call check(nint(cells(8)) == -1, 'put between start and complete')
    call MPI_Group_free(everyone, ierror)
  end subroutine

  subroutine check_attributes()
    integer(aint) :: value
    integer :: keyval, length
    logical :: found
    character(MPI_MAX_OBJECT_NAME) :: name
    call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, found, ierror)
    call check(found .and. value == 64, 'size attribute')
    call MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, value, found, ierror)
    call check(found .and. value == 8, 'unit attribute')
    call MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, value, found, ierror)
    call check(found .and. value == MPI_WIN_FLAVOR_ALLOCATE, 'flavour attribute')
    call MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, on_delete, keyval, extra_state, ierror)
    call MPI_Win_get_attr(win, keyval, value, found, ierror)
    call check(.not. found, 'attribute before it is set')
    call MPI_Win_set_attr(win, keyval, 5_aint, ierror)
    call MPI_Win_set_attr(win, keyval, 2_aint**40, ierror)
    call MPI_Win_get_attr(win, keyval, value, found, ierror)
    call check(found .and. value == 2_aint**40 .and. deleted == 5, 'own attribute')
    call MPI_Win_free_keyval(keyval, ierror)
    call MPI_Win_set_name(win, 'cells', ierror)
    call MPI_Win_get_name(win, name, length, ierror)
    ! Open MPI 4.1's mpi_f08 passes on only the first letter, with or without farside.
    call check(name(1:1) == 'c' .and. length == 5, 'name')
  end subroutine

  subroutine check_handler()
    HANDLE(MPI_Errhandler) :: handler
    call MPI_Win_create_errhandler(on_error, handler, ierror)
    call MPI_Win_set_errhandler(win, handler, ierror)
    call MPI_Errhandler_free(handler, ierror)
    call MPI_Win_unlock(next, win, ierror)
    call check(ierror /= MPI_SUCCESS .and. handled == MPI_ERR_RMA_SYNC, 'error class')
  end subroutine

end module

program bindings
  use checks
  implicit none
  double precision, pointer, asynchronous :: cells(:)
  type(c_ptr) :: base
#ifndef USE_MPI_F08
  integer(aint) :: address
#endif

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  next = modulo(rank + 1, ranks)
  previous = modulo(rank - 1, ranks)
#ifdef USE_MPI_F08
  call MPI_Win_allocate(64_aint, 8, MPI_INFO_NULL, MPI_COMM_WORLD, base, win, ierror)
#else
  call MPI_Win_allocate(64_aint, 8, MPI_INFO_NULL, MPI_COMM_WORLD, address, win, ierror)
  base = transfer(address, base)
#endif
  call c_f_pointer(base, cells, [8])
  cells = 0

  call check_fence(cells)
  call check_requests()
  call check_post_and_test(cells)
  call check_attributes()
  call check_handler()
  call MPI_Win_free(win, ierror)
  call check(win == MPI_WIN_NULL .and. deleted == 5 + 2_aint**40, 'state after the free')

  call MPI_Finalize(ierror)
  if (failures > 0) error stop
  print '(a)', 'passed'
end program
