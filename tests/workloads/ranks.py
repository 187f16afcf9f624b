"""Two ranks of mpi4py. With `objects`, rank 1 is slowed in `refine`, and they reduce an object.
With `phases`, each has three times the work in one of two functions, which reduce a buffer."""

import array
import sys
import time

from mpi4py import MPI

WORLD = MPI.COMM_WORLD


def work(units):
    end = time.thread_time() + 0.002 * units
    while time.thread_time() < end:
        sum(range(2000))


def refine():
    work(2)


def total_loss():
    return WORLD.allreduce(1.0)


def fluid():
    work(3 - 2 * WORLD.rank)
    WORLD.Allreduce(MPI.IN_PLACE, array.array("d", [0]))


def solid():
    work(1 + 2 * WORLD.rank)
    WORLD.Allreduce(MPI.IN_PLACE, array.array("d", [0]))


for _ in range(150):
    if sys.argv[1] == "phases":
        fluid()
        solid()
        continue
    work(2)
    if WORLD.rank == 1:
        refine()
    total_loss()
