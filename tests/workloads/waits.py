"""Threads that wait in each of Python's ways, under that way's name, while the main one sleeps."""

import ctypes
import multiprocessing
import queue
import threading
import time

PR_SET_NAME = 15
lock, process_lock = threading.Lock(), multiprocessing.Lock()
items, event = queue.Queue(), threading.Event()


def take(held):
    with held:
        pass


def named(name, wait):
    ctypes.CDLL(None).prctl(PR_SET_NAME, name.encode())
    wait()


WAITS = {"lock": lambda: take(lock), "process_lock": lambda: take(process_lock), "queue": items.get,
         "event": event.wait, "sleep": lambda: time.sleep(0.3)}

with lock, process_lock:
    for item in WAITS.items():
        threading.Thread(target=named, args=item).start()
    time.sleep(0.3)
items.put(1)
event.set()
