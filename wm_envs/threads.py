"""Splits a kernel's batch over threads.

These are Python threads round kernels that release the GIL. numba's own `parallel` would kill a
worker that is forked after it has run.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any

import numpy as np


def split(
    threads: int, kernel: Callable, batched: Sequence[np.ndarray], *shared: Any, least: int = 1
) -> None:
    """Call `kernel(*batched, *shared)`, with each thread given its own rows of `batched`.

    A thread gets at least `least` rows: waking it takes as long as the work on fewer.
    """
    count = len(batched[0])
    threads = min(threads, count // least)
    if threads <= 1:
        kernel(*batched, *shared)
        return
    first, *others = (
        [array[count * part // threads : count * (part + 1) // threads] for array in batched]
        for part in range(threads)
    )
    pool = _pool(threads - 1, os.getpid())
    futures = [pool.submit(kernel, *rows, *shared) for rows in others]
    try:
        kernel(*first, *shared)
    finally:
        wait(futures)
    for future in futures:
        future.result()


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, as threads do not survive a fork."""
    return ThreadPoolExecutor(threads, "wm_envs")
