"""Splits a kernel's batch over threads.

These are Python threads round kernels that release the GIL. numba's own `parallel` would kill a
worker that is forked after it has run, and a `ThreadPoolExecutor` takes twice as long to wake.
"""

import os
from collections.abc import Callable, Sequence
from functools import cache
from queue import SimpleQueue
from threading import Thread
from typing import Any

import numpy as np


def split(
    threads: int, kernel: Callable, batched: Sequence[np.ndarray], *shared: Any, least: int = 1
) -> None:
    """Call `kernel(*batched, *shared)`, with threads taking rows of `batched` as they come free.

    There is at most one thread for every `least` rows: for fewer, waking it costs what it saves.
    """
    if threads == 1 or (helpers := min(threads, len(batched[0]) // least) - 1) < 1:
        kernel(*batched, *shared)
        return
    parts = iter(_parts(len(batched[0]), helpers + 1))
    errors: SimpleQueue[Exception | None] = SimpleQueue()

    def work() -> None:
        error = None
        try:
            for rows in parts:
                kernel(*[array[rows] for array in batched], *shared)
        except Exception as raised:
            error = raised
        errors.put(error)

    for helper in range(helpers):
        _inbox(helper, os.getpid()).put(work)
    work()
    for error in [errors.get() for _ in range(helpers + 1)]:
        if error is not None:
            raise error


@cache
def _parts(count: int, threads: int) -> list[slice]:
    """Ever smaller, so that the threads end together though one wakes late or runs slowly."""
    parts, start = [], 0
    while start < count:
        rows = max(int(0.75 * (count - start) / threads), count // (24 * threads), 1)
        parts.append(slice(start, start + rows))
        start += rows
    return parts


@cache
def _inbox(helper: int, process: int) -> SimpleQueue:
    """A thread's queue of work. Each process has its own, as threads do not survive a fork."""
    inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def serve() -> None:
        while True:
            inbox.get()()

    Thread(target=serve, name=f"wm_envs-{helper}", daemon=True).start()
    return inbox
