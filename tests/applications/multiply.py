"""multiply.py TILES SIZE: a product of distributed matrices, balanced by a shared counter.

The matrices have TILES by TILES tiles of SIZE by SIZE numbers, dealt out to the ranks in turn. A
rank draws a tile of the product from the counter, gets the factors, and puts the result. The
factor is the orthogonal and symmetric sine transform, so its square is the identity.
"""

import sys
from itertools import product

import numpy as np
from mpi4py import MPI

WORLD = MPI.COMM_WORLD
TILES, SIZE = map(int, sys.argv[1:])


class Matrix:
    def __init__(self) -> None:
        self.own = list(product(range(TILES), repeat=2))[WORLD.rank :: WORLD.size]
        unit = 8 * SIZE * SIZE
        self.win = MPI.Win.Allocate(len(self.own) * unit, unit, comm=WORLD)

    def place(self, row: int, column: int) -> tuple[int, int]:
        slot, rank = divmod(row * TILES + column, WORLD.size)
        return rank, slot

    def get(self, row: int, column: int) -> np.ndarray:
        rank, slot = self.place(row, column)
        tile = np.empty((SIZE, SIZE))
        self.win.Lock(rank, MPI.LOCK_SHARED)
        self.win.Get(tile, rank, slot)
        self.win.Unlock(rank)
        return tile

    def put(self, row: int, column: int, tile: np.ndarray) -> None:
        rank, slot = self.place(row, column)
        self.win.Lock(rank, MPI.LOCK_SHARED)
        self.win.Put(tile, rank, slot)
        self.win.Unlock(rank)


def draw(counter: MPI.Win) -> int:
    one, drawn = np.ones(1, np.int64), np.empty(1, np.int64)
    counter.Lock(0, MPI.LOCK_SHARED)
    counter.Fetch_and_op(one, drawn, 0)
    counter.Unlock(0)
    return int(drawn[0])


def sine_transform(row: int, column: int) -> np.ndarray:
    order, within = TILES * SIZE + 1, np.arange(1, SIZE + 1)
    angles = np.outer(row * SIZE + within, column * SIZE + within) * np.pi / order
    return np.sqrt(2 / order) * np.sin(angles)


def main() -> None:
    factor, square = Matrix(), Matrix()
    counter = MPI.Win.Allocate(8, 8, comm=WORLD)
    counter.Lock(WORLD.rank)
    counter.Put(np.zeros(1, np.int64), WORLD.rank)
    counter.Unlock(WORLD.rank)
    for row, column in factor.own:
        factor.put(row, column, sine_transform(row, column))
    WORLD.Barrier()

    while (task := draw(counter)) < TILES * TILES:
        row, column = divmod(task, TILES)
        terms = (factor.get(row, k) @ factor.get(k, column) for k in range(TILES))
        square.put(row, column, sum(terms))
    WORLD.Barrier()

    error = sum(
        abs(square.get(row, column) - (row == column) * np.eye(SIZE)).sum()
        for row, column in square.own
    )
    error = WORLD.reduce(error)
    if WORLD.rank == 0:
        print(f"distance from the identity {error:.12f}")
    for win in counter, square.win, factor.win:
        win.Free()


if __name__ == "__main__":
    main()
