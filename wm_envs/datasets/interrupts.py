"""Ctrl-C and a scheduler's signals wait for the end of an episode.

HDF5 calls back into Python as it writes. An interrupt there is swallowed, and the write is lost.
"""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def held() -> Iterator[Callable[[Iterable], Iterator]]:
    """Gives a function that iterates, and lets the signals so far take effect between items."""
    stops = STOPS if threading.current_thread() is threading.main_thread() else []
    handlers = {number: own for number in stops if callable(own := signal.getsignal(number))}
    waiting: list[int] = []

    def deliver() -> None:
        while waiting:
            number = waiting.pop()
            handlers[number](number, None)

    def interruptibly(items: Iterable) -> Iterator:
        for item in items:
            yield item
            deliver()

    for number in handlers:
        signal.signal(number, lambda number, _: waiting.append(number))
    try:
        yield interruptibly
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        deliver()
