"""pauses.py gil|gc [LIBCPROF]: threads that queue for the GIL, or a process that collects."""

import ctypes
import gc
import multiprocessing
import sys
import threading
import time


def crunch(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        sum(i * i for i in range(2000))


def make_garbage():
    gc.collect()


def work(barrier, collects, marks):
    heap = [[i] for i in range(600_000 if collects else 0)]
    barrier.wait()
    for step in range(60):
        if marks:
            marks.cprof_step(ctypes.c_uint64(step))
        crunch(0.015)
        if collects:
            make_garbage()
        if marks:
            marks.cprof_arrive()
        barrier.wait()
    return heap


def main(mode, *library):
    if mode == "gil":
        workers = [threading.Thread(target=crunch, args=(1,)) for _ in range(2)]
    else:
        context = multiprocessing.get_context("fork")
        barrier, marks = context.Barrier(2), library and ctypes.CDLL(*library)
        workers = [context.Process(target=work, args=(barrier, late, marks)) for late in (0, 1)]
    for worker in workers:
        worker.start()
    print("late", getattr(workers[1], "pid", 0), flush=True)
    for worker in workers:
        worker.join()


main(*sys.argv[1:])
