"""A chain of calls that numba compiles."""

import numba


@numba.njit
def inner(x):
    for _ in range(10_000_000):
        x = x * 31 + (x >> 7)
    return x


def drive():
    x = inner(1)
    print("ready", flush=True)
    while True:
        x = inner(x)


drive()
