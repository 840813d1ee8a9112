"""One-sided calls through mpi4py, which starts MPI with threads and loads it with dlopen."""

from array import array

from mpi4py import MPI

WORLD = MPI.COMM_WORLD
RANK, RANKS = WORLD.rank, WORLD.size
NEXT, PREVIOUS = (RANK + 1) % RANKS, (RANK - 1) % RANKS


def fence_with_a_derived_type() -> None:
    cells = array("d", [0] * 6)
    window = MPI.Win.Create(cells, cells.itemsize, comm=WORLD)
    assert "farside_version" in window.Get_info()
    every_other = MPI.DOUBLE.Create_vector(3, 1, 2).Commit()
    sent = array("d", [RANK, 2, 3])
    window.Fence()
    window.Put(sent, NEXT, target=(0, 1, every_other))
    window.Accumulate(sent, NEXT, target=(1, 1, every_other), op=MPI.SUM)
    window.Fence()
    assert list(cells) == [PREVIOUS, PREVIOUS, 2, 2, 3, 3], cells
    every_other.Free()
    window.Free()


def shared_counter_and_requests() -> None:
    window = MPI.Win.Allocate(8, 8, comm=WORLD)
    assert window.Get_attr(MPI.WIN_SIZE) == 8 and window.flavor == MPI.WIN_FLAVOR_ALLOCATE
    window.Lock_all()
    memoryview(window.tomemory()).cast("q")[0] = 0
    window.Sync()
    WORLD.Barrier()
    one, ticket, total = array("q", [1]), array("q", [-1]), array("q", [-1])
    window.Fetch_and_op(one, ticket, 0)
    window.Flush(0)
    assert sorted(WORLD.allgather(ticket[0])) == list(range(RANKS))
    MPI.Request.Waitall([window.Rget(total, 0), WORLD.Ibarrier()])
    assert total[0] == RANKS
    window.Unlock_all()
    window.Free()


def dynamic_window() -> None:
    window = MPI.Win.Create_dynamic(comm=WORLD)
    memory = MPI.Alloc_mem(4)
    memoryview(memory).cast("i")[0] = 0
    window.Attach(memory)
    addresses = WORLD.allgather(MPI.Get_address(memory))
    old = array("i", [-1])
    window.Lock(NEXT)
    window.Compare_and_swap(array("i", [RANK + 1]), array("i", [0]), old, NEXT, addresses[NEXT])
    window.Unlock(NEXT)
    WORLD.Barrier()
    assert (old[0], memoryview(memory).cast("i")[0]) == (0, PREVIOUS + 1)
    window.Detach(memory)
    window.Free()
    MPI.Free_mem(memory)


def nothing_to_add() -> None:
    window = MPI.Win.Allocate(0, comm=WORLD)
    window.Fence()
    window.Accumulate([None, MPI.BYTE], NEXT, op=MPI.SUM)
    window.Fence()
    assert window.Get_attr(MPI.WIN_SIZE) == 0
    window.Free()


def errors_become_exceptions() -> None:
    window = MPI.Win.Allocate(4, comm=WORLD)
    window.Lock(NEXT)
    caught = None
    try:
        window.Put(array("q", [1]), NEXT)
    except MPI.Exception as error:
        caught = error.Get_error_class()
    assert caught == MPI.ERR_RMA_RANGE, caught
    window.Unlock(NEXT)
    window.Free()


fence_with_a_derived_type()
shared_counter_and_requests()
dynamic_window()
nothing_to_add()
errors_become_exceptions()
print("passed", flush=True)
