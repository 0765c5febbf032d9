"""Two ways in which work would end with nothing saved or said: a signal, and a user's `exit`."""

import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

STOPS = tuple(getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name))


@contextmanager
def stoppable() -> Iterator[None]:
    """Within this a scheduler's signal acts as Ctrl-C does, unless the caller handles it."""
    with own_handlers():
        for number in _stops():
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, _interrupt)
        yield


@contextmanager
def guarded() -> Iterator[None]:
    """`stoppable`, for our functions that run a user's code. They raise, and never exit."""
    from wm_envs.user_code import failure  # That package is too slow for every command's start.

    with stoppable():
        try:
            yield
        except SystemExit as error:
            # Unless a signal handler of the caller's did, as it is meant to end the program.
            *_, (frame, _) = traceback.walk_tb(error.__traceback__)
            handlers = map(signal.getsignal, signal.valid_signals())
            if frame.f_code in [getattr(own, "__code__", None) for own in handlers]:
                raise
            raise failure("your code called exit", error) from None


@contextmanager
def own_handlers() -> Iterator[None]:
    """Afterwards those signals are handled as before."""
    before = {number: signal.getsignal(number) for number in _stops()}
    try:
        yield
    finally:
        for number, handler in before.items():
            if handler is not None:
                signal.signal(number, handler)


def _stops() -> tuple[int, ...]:
    return STOPS if threading.current_thread() is threading.main_thread() else ()


def _interrupt(*_: object) -> None:
    """A second signal must not cut the cleaning up short."""
    for number in STOPS:
        if signal.getsignal(number) is _interrupt:
            signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
