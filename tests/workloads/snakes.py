"""Python with known call chains. The argument names the one to run."""

import ctypes
import os
import sys
import threading
import time
import zlib

DATA = os.urandom(1 << 20)


class Packer:
    def pack(self):
        while True:
            zlib.compress(DATA)  # the hot line


def compress():
    Packer().pack()


def callback():
    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def compare(left, right):
        compress()

    ctypes.CDLL(None).bsearch(DATA, DATA, ctypes.c_size_t(1), ctypes.c_size_t(1), compare)


def größe():
    圧縮()


def 圧縮():
    compress()


def produce():
    yield compress()


def relay():
    yield from produce()


class Consumer:
    def __init__(self):
        sum(relay())


def generators():
    Consumer()


def nap():
    time.sleep(1000)


def threads():
    for target in (größe, generators, nap):
        threading.Thread(target=target).start()
    nap()


def descend(depth):
    return descend(depth - 1) if depth else compress()


def deep():
    sys.setrecursionlimit(5000)
    descend(1500)


def arithmetic():
    total = 0
    while True:
        total = (total + 7) % 1000003


def fork():
    time.sleep(0.2)
    if os.fork():
        os.wait()
    else:
        for _ in range(10):
            zlib.compress(DATA)


def short_lived():
    """Each function is freed before the next is made, which then takes its place in memory."""
    for number in range(10, 30):
        scope = {"zlib": zlib, "DATA": DATA}
        exec(f"def made{number}(): zlib.compress(DATA * 2)", scope)
        scope[f"made{number}"]()
        scope.clear()


print("ready", flush=True)
globals()[sys.argv[1]]()
