! Coarrays that come and go, each a window: halos, strided sections, atomics and a critical section.
program arrays
  use iso_fortran_env, only: atomic_int_kind
  implicit none
  integer, parameter :: rounds = 6
  integer, allocatable :: grid(:, :)[:], row(:)
  integer(atomic_int_kind), save :: visits[*]
  integer, save :: total[*]
  integer :: next, previous, round, n, i, seen

  next = modulo(this_image(), num_images()) + 1
  previous = modulo(this_image() - 2, num_images()) + 1
  total = 0
  call atomic_define(visits, 0)
  do round = 1, rounds
    n = 4**modulo(round, 3)*8
    allocate (grid(n, 0:n)[*], row(n))
    grid = reshape([(i + round*this_image(), i=1, n*(n + 1))], [n, n + 1])
    sync all
    row = grid(2, 1:n)[next]
    if (any(row /= [(2 + i*n + round*next, i=1, n)])) error stop "a wrong row"
    grid(:, 0)[next] = grid(:, n)
    call atomic_add(visits[1], 1)
    critical
      total[1] = total[1] + 1
    end critical
    sync all
    if (any(grid(:, 0) /= [(n*n + i + round*previous, i=1, n)])) error stop "a wrong halo"
    call atomic_ref(seen, visits[1])
    if (seen /= round*num_images() .or. total[1] /= seen) error stop "a lost update"
    deallocate (grid, row)
  end do
  print *, "passed"
  sync all
end program
