"""The one way in which this package compiles a function."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable)


def kernel(function: Function) -> Function:
    """Compile on first use, and cache on disk.

    No `parallel`, which kills forked workers, and no `fastmath`, which would let the compiler
    change a released env's trajectories.
    """
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
