! heat N STEPS: the heat equation on a square of N points a side, whose columns are split among the
! images. Each step puts the edge columns into the neighbours' halos. The plate starts as one sine
! wave, so its peak ends as cos(pi/(N + 1))**STEPS if N is odd.
program heat
  use iso_fortran_env, only: real64
  implicit none
  real(real64), parameter :: pi = acos(-1.0_real64)
  real(real64), allocatable :: plate(:, :)[:], next(:, :)
  real(real64) :: peak
  integer :: n, steps, width, own, me, step, i, j

  n = argument(1)
  steps = argument(2)
  me = this_image()
  width = (n + num_images() - 1)/num_images()
  own = min(width, n - (me - 1)*width)
  allocate (plate(0:n + 1, 0:width + 1)[*], next(n, own))
  plate = 0
  do concurrent(i=1:n, j=1:own)
    plate(i, j) = sin(pi*i/(n + 1))*sin(pi*((me - 1)*width + j)/(n + 1))
  end do

  do step = 1, steps
    sync all
    if (me > 1) plate(:, width + 1)[me - 1] = plate(:, 1)
    if (me < num_images()) plate(:, 0)[me + 1] = plate(:, width)
    sync all
    next = (plate(0:n - 1, 1:own) + plate(2:n + 1, 1:own) &
            + plate(1:n, 0:own - 1) + plate(1:n, 2:own + 1))/4
    plate(1:n, 1:own) = next
  end do

  peak = maxval(plate(:, 1:own))
  call co_max(peak)
  if (me == 1) print '(a, f15.12)', "peak", peak

contains

  integer function argument(position)
    integer, intent(in) :: position
    character(20) :: text
    call get_command_argument(position, text)
    read (text, *) argument
  end function
end program
