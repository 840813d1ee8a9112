! Notified access for programs that use mpi_f08; mpix.h describes the calls. Compile this file with
! the program, since each compiler has modules of its own. Counts of MPI_COUNT_KIND choose the
! large-count forms. A buffer must be contiguous: give its first element and a datatype.
module farside_mpix
  use mpi_f08, only: MPI_ADDRESS_KIND, MPI_COUNT_KIND, MPI_Datatype, MPI_Info, MPI_Op, &
                     MPI_Request, MPI_Win
  implicit none

  interface MPI_Put_notify
    subroutine MPI_Put_notify(origin_addr, origin_count, origin_datatype, &
        target_rank, target_disp, target_count, target_datatype, counter, win, ierror)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      !DIR$ IGNORE_TKR origin_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      type(*), asynchronous :: origin_addr(*)
      integer, intent(in) :: origin_count, target_count
      type(MPI_Datatype), intent(in) :: origin_datatype, target_datatype
      integer, intent(in) :: target_rank, counter
      integer(MPI_ADDRESS_KIND), intent(in) :: target_disp
      type(MPI_Win), intent(in) :: win
      integer, optional, intent(out) :: ierror
    end subroutine
    subroutine MPI_Put_notify_c(origin_addr, origin_count, origin_datatype, &
        target_rank, target_disp, target_count, target_datatype, counter, win, ierror)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      !DIR$ IGNORE_TKR origin_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      type(*), asynchronous :: origin_addr(*)
      integer(MPI_COUNT_KIND), intent(in) :: origin_count, target_count
      type(MPI_Datatype), intent(in) :: origin_datatype, target_datatype
      integer, intent(in) :: target_rank, counter
      integer(MPI_ADDRESS_KIND), intent(in) :: target_disp
      type(MPI_Win), intent(in) :: win
      integer, optional, intent(out) :: ierror
    end subroutine
  end interface

  interface MPI_Rput_notify
    subroutine MPI_Rput_notify(origin_addr, origin_count, origin_datatype, &
        target_rank, target_disp, target_count, target_datatype, counter, win, request, ierror)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      !DIR$ IGNORE_TKR origin_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      type(*), asynchronous :: origin_addr(*)
      integer, intent(in) :: origin_count, target_count
      type(MPI_Datatype), intent(in) :: origin_datatype, target_datatype
      integer, intent(in) :: target_rank, counter
      integer(MPI_ADDRESS_KIND), intent(in) :: target_disp
      type(MPI_Win), intent(in) :: win
      type(MPI_Request), intent(out) :: request
      integer, optional, intent(out) :: ierror
    end subroutine
    subroutine MPI_Rput_notify_c(origin_addr, origin_count, origin_datatype, &
        target_rank, target_disp, target_count, target_datatype, counter, win, request, ierror)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      !DIR$ IGNORE_TKR origin_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      type(*), asynchronous :: origin_addr(*)
      integer(MPI_COUNT_KIND), intent(in) :: origin_count, target_count
      type(MPI_Datatype), intent(in) :: origin_datatype, target_datatype
      integer, intent(in) :: target_rank, counter
      integer(MPI_ADDRESS_KIND), intent(in) :: target_disp
      type(MPI_Win), intent(in) :: win
      type(MPI_Request), intent(out) :: request
      integer, optional, intent(out) :: ierror
    end subroutine
  end interface

  interface MPI_Get_notify
    subroutine MPI_Get_notify(origin_addr, origin_count, origin_datatype, &
        target_rank, target_disp, target_count, target_datatype, counter, win, ierror)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      !DIR$ IGNORE_TKR origin_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      type(*), asynchronous :: origin_addr(*)
      integer, intent(in) :: origin_count, target_count
      type(MPI_Datatype), intent(in) :: origin_datatype, target_datatype
      integer, intent(in) :: target_rank, counter
      integer(MPI_ADDRESS_KIND), intent(in) :: target_disp
      type(MPI_Win), intent(in) :: win
      integer, optional, intent(out) :: ierror
    end subroutine
    subroutine MPI_Get_notify_c(origin_addr, origin_count, origin_datatype, &
        target_rank, target_disp, target_count, target_datatype, counter, win, ierror)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      !DIR$ IGNORE_TKR origin_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      type(*), asynchronous :: origin_addr(*)
      integer(MPI_COUNT_KIND), intent(in) :: origin_count, target_count
      type(MPI_Datatype), intent(in) :: origin_datatype, target_datatype
      integer, intent(in) :: target_rank, counter
      integer(MPI_ADDRESS_KIND), intent(in) :: target_disp
      type(MPI_Win), intent(in) :: win
      integer, optional, intent(out) :: ierror
    end subroutine
  end interface

  interface MPI_Rget_notify
    subroutine MPI_Rget_notify(origin_addr, origin_count, origin_datatype, &
        target_rank, target_disp, target_count, target_datatype, counter, win, request, ierror)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      !DIR$ IGNORE_TKR origin_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      type(*), asynchronous :: origin_addr(*)
      integer, intent(in) :: origin_count, target_count
      type(MPI_Datatype), intent(in) :: origin_datatype, target_datatype
      integer, intent(in) :: target_rank, counter
      integer(MPI_ADDRESS_KIND), intent(in) :: target_disp
      type(MPI_Win), intent(in) :: win
      type(MPI_Request), intent(out) :: request
      integer, optional, intent(out) :: ierror
    end subroutine
    subroutine MPI_Rget_notify_c(origin_addr, origin_count, origin_datatype, &
        target_rank, target_disp, target_count, target_datatype, counter, win, request, ierror)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      !DIR$ IGNORE_TKR origin_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      type(*), asynchronous :: origin_addr(*)
      integer(MPI_COUNT_KIND), intent(in) :: origin_count, target_count
      type(MPI_Datatype), intent(in) :: origin_datatype, target_datatype
      integer, intent(in) :: target_rank, counter
      integer(MPI_ADDRESS_KIND), intent(in) :: target_disp
      type(MPI_Win), intent(in) :: win
      type(MPI_Request), intent(out) :: request
      integer, optional, intent(out) :: ierror
    end subroutine
  end interface

  interface MPI_Accumulate_notify
    subroutine MPI_Accumulate_notify(origin_addr, origin_count, origin_datatype, &
        target_rank, target_disp, target_count, target_datatype, op, counter, win, ierror)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      !DIR$ IGNORE_TKR origin_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      type(*), asynchronous :: origin_addr(*)
      integer, intent(in) :: origin_count, target_count
      type(MPI_Datatype), intent(in) :: origin_datatype, target_datatype
      integer, intent(in) :: target_rank, counter
      integer(MPI_ADDRESS_KIND), intent(in) :: target_disp
      type(MPI_Op), intent(in) :: op
      type(MPI_Win), intent(in) :: win
      integer, optional, intent(out) :: ierror
    end subroutine
    subroutine MPI_Accumulate_notify_c(origin_addr, origin_count, origin_datatype, &
        target_rank, target_disp, target_count, target_datatype, op, counter, win, ierror)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      !DIR$ IGNORE_TKR origin_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      type(*), asynchronous :: origin_addr(*)
      integer(MPI_COUNT_KIND), intent(in) :: origin_count, target_count
      type(MPI_Datatype), intent(in) :: origin_datatype, target_datatype
      integer, intent(in) :: target_rank, counter
      integer(MPI_ADDRESS_KIND), intent(in) :: target_disp
      type(MPI_Op), intent(in) :: op
      type(MPI_Win), intent(in) :: win
      integer, optional, intent(out) :: ierror
    end subroutine
  end interface

  interface MPI_Raccumulate_notify
    subroutine MPI_Raccumulate_notify(origin_addr, origin_count, origin_datatype, &
        target_rank, target_disp, target_count, target_datatype, op, counter, win, request, ierror)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      !DIR$ IGNORE_TKR origin_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      type(*), asynchronous :: origin_addr(*)
      integer, intent(in) :: origin_count, target_count
      type(MPI_Datatype), intent(in) :: origin_datatype, target_datatype
      integer, intent(in) :: target_rank, counter
      integer(MPI_ADDRESS_KIND), intent(in) :: target_disp
      type(MPI_Op), intent(in) :: op
      type(MPI_Win), intent(in) :: win
      type(MPI_Request), intent(out) :: request
      integer, optional, intent(out) :: ierror
    end subroutine
    subroutine MPI_Raccumulate_notify_c(origin_addr, origin_count, origin_datatype, &
        target_rank, target_disp, target_count, target_datatype, op, counter, win, request, ierror)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      !DIR$ IGNORE_TKR origin_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      type(*), asynchronous :: origin_addr(*)
      integer(MPI_COUNT_KIND), intent(in) :: origin_count, target_count
      type(MPI_Datatype), intent(in) :: origin_datatype, target_datatype
      integer, intent(in) :: target_rank, counter
      integer(MPI_ADDRESS_KIND), intent(in) :: target_disp
      type(MPI_Op), intent(in) :: op
      type(MPI_Win), intent(in) :: win
      type(MPI_Request), intent(out) :: request
      integer, optional, intent(out) :: ierror
    end subroutine
  end interface

  interface MPI_Get_accumulate_notify
    subroutine MPI_Get_accumulate_notify(origin_addr, origin_count, origin_datatype, &
        result_addr, result_count, result_datatype, &
        target_rank, target_disp, target_count, target_datatype, op, counter, win, ierror)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr, result_addr
      !DIR$ IGNORE_TKR origin_addr, result_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr, result_addr
      type(*), asynchronous :: origin_addr(*), result_addr(*)
      integer, intent(in) :: origin_count, result_count, target_count
      type(MPI_Datatype), intent(in) :: origin_datatype, result_datatype, target_datatype
      integer, intent(in) :: target_rank, counter
      integer(MPI_ADDRESS_KIND), intent(in) :: target_disp
      type(MPI_Op), intent(in) :: op
      type(MPI_Win), intent(in) :: win
      integer, optional, intent(out) :: ierror
    end subroutine
    subroutine MPI_Get_accumulate_notify_c(origin_addr, origin_count, origin_datatype, &
        result_addr, result_count, result_datatype, &
        target_rank, target_disp, target_count, target_datatype, op, counter, win, ierror)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr, result_addr
      !DIR$ IGNORE_TKR origin_addr, result_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr, result_addr
      type(*), asynchronous :: origin_addr(*), result_addr(*)
      integer(MPI_COUNT_KIND), intent(in) :: origin_count, result_count, target_count
      type(MPI_Datatype), intent(in) :: origin_datatype, result_datatype, target_datatype
      integer, intent(in) :: target_rank, counter
      integer(MPI_ADDRESS_KIND), intent(in) :: target_disp
      type(MPI_Op), intent(in) :: op
      type(MPI_Win), intent(in) :: win
      integer, optional, intent(out) :: ierror
    end subroutine
  end interface

  interface MPI_Rget_accumulate_notify
    subroutine MPI_Rget_accumulate_notify(origin_addr, origin_count, origin_datatype, &
        result_addr, result_count, result_datatype, &
        target_rank, target_disp, target_count, target_datatype, op, counter, win, request, ierror)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr, result_addr
      !DIR$ IGNORE_TKR origin_addr, result_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr, result_addr
      type(*), asynchronous :: origin_addr(*), result_addr(*)
      integer, intent(in) :: origin_count, result_count, target_count
      type(MPI_Datatype), intent(in) :: origin_datatype, result_datatype, target_datatype
      integer, intent(in) :: target_rank, counter
      integer(MPI_ADDRESS_KIND), intent(in) :: target_disp
      type(MPI_Op), intent(in) :: op
      type(MPI_Win), intent(in) :: win
      type(MPI_Request), intent(out) :: request
      integer, optional, intent(out) :: ierror
    end subroutine
    subroutine MPI_Rget_accumulate_notify_c(origin_addr, origin_count, origin_datatype, &
        result_addr, result_count, result_datatype, &
        target_rank, target_disp, target_count, target_datatype, op, counter, win, request, ierror)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr, result_addr
      !DIR$ IGNORE_TKR origin_addr, result_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr, result_addr
      type(*), asynchronous :: origin_addr(*), result_addr(*)
      integer(MPI_COUNT_KIND), intent(in) :: origin_count, result_count, target_count
      type(MPI_Datatype), intent(in) :: origin_datatype, result_datatype, target_datatype
      integer, intent(in) :: target_rank, counter
      integer(MPI_ADDRESS_KIND), intent(in) :: target_disp
      type(MPI_Op), intent(in) :: op
      type(MPI_Win), intent(in) :: win
      type(MPI_Request), intent(out) :: request
      integer, optional, intent(out) :: ierror
    end subroutine
  end interface

  interface
    subroutine MPI_Win_set_num_notify(win, info, counters, ierror)
      import
      type(MPI_Win), intent(in) :: win
      type(MPI_Info), intent(in) :: info
      integer, intent(in) :: counters
      integer, optional, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_get_num_notify(win, rank, counters, ierror)
      import
      type(MPI_Win), intent(in) :: win
      integer, intent(in) :: rank
      integer, intent(out) :: counters
      integer, optional, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_get_notify_value(win, counter, value, ierror)
      import
      type(MPI_Win), intent(in) :: win
      integer, intent(in) :: counter
      integer(MPI_COUNT_KIND), intent(out) :: value
      integer, optional, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_reset_notify_value(win, counter, value, ierror)
      import
      type(MPI_Win), intent(in) :: win
      integer, intent(in) :: counter
      integer(MPI_COUNT_KIND), intent(out) :: value
      integer, optional, intent(out) :: ierror
    end subroutine
    subroutine MPIX_Win_wait_notify(win, counter, at_least, ierror)
      import
      type(MPI_Win), intent(in) :: win
      integer, intent(in) :: counter
      integer(MPI_COUNT_KIND), intent(in) :: at_least
      integer, optional, intent(out) :: ierror
    end subroutine
  end interface
end module
