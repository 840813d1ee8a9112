! OpenCoarrays reaches these components in memory that it never attaches to its window.
program components
  implicit none
  type box
    integer, pointer :: pointed(:)
    integer, allocatable :: moved(:)
  end type
  type(box), save :: cell[*]
  integer, allocatable, target :: private(:)
  integer, allocatable :: temporary(:)
  integer :: next, previous

  next = modulo(this_image(), num_images()) + 1
  previous = modulo(this_image() - 2, num_images()) + 1
  allocate (private(4), source=10*this_image())
  allocate (temporary(4), source=100*this_image())
  cell%pointed => private
  call move_alloc(temporary, cell%moved)
  sync all
  if (cell[next]%pointed(2) /= 10*next) error stop "a wrong value behind the pointer"
  if (cell[next]%moved(3) /= 100*next) error stop "a wrong value in the moved array"
  cell[next]%pointed(1) = this_image()
  sync all
  if (private(1) /= previous) error stop "a store through the pointer was lost"
  print *, "passed"
  sync all
end program
