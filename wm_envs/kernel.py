"""The one way in which this package compiles a function."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable)


def kernel(function: Function) -> Function:
    """Compile on first use, and cache on disk.

    No `parallel`, which kills forked workers, and no `fastmath`, which would let the compiler
    change a released env's trajectories.
    """
    compile = partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        return cast(Function, compile(cache=True))
    except RuntimeError:
        warnings.warn(
            "wm_envs has no folder to cache its kernels in, so each process compiles them again; "
            "set NUMBA_CACHE_DIR to one that can be written to",
            stacklevel=1,
        )
        return cast(Function, compile())
