"""The three ways in which this package compiles a function."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable)


def kernel(function: Function) -> Function:
    """Compile on first use, and cache on disk.

    No `parallel`, which kills forked workers, and no `fastmath`, which would let the compiler
    change a released env's trajectories.
    """
    return _cached(function, nogil=True)


def brief_kernel(function: Function) -> Function:
    """A kernel so short that its call is much of its cost.

    It keeps the GIL and counts no references, so it may neither make an array nor return one.
    """
    return _cached(function, _nrt=False)


def inline(function: Function) -> Function:
    """Compile as a part of each kernel that calls it. Called from Python, it is plain Python.

    That spares the calls, and numba's counting of references to arrays. In return it may neither
    make an array nor return one.
    """
    register = register_jitable(error_model="numpy", forceinline=True, _nrt=False)
    return cast(Function, register(function))


def _cached(function: Function, **options: bool) -> Function:
    compile = partial(numba.njit, function, error_model="numpy", no_cfunc_wrapper=True, **options)
    try:
        return cast(Function, compile(cache=True))
    except RuntimeError:
        warnings.warn(
            "wm_envs has no folder to cache its kernels in, so each process compiles them again; "
            "set NUMBA_CACHE_DIR to one that can be written to",
            stacklevel=1,
        )
        return cast(Function, compile())
