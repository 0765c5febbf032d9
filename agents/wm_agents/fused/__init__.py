"""CPU kernels for the parts of a training step that PyTorch spends on many small passes.

Each computes what the PyTorch code beside its caller does, up to rounding, and that code is the
one to read. `TrainSettings.fused` turns them on.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar, cast

import numba
from torch import Tensor

Function = TypeVar("Function", bound=Callable)


class _Switch(threading.local):
    on = False


_switch = _Switch()


@contextmanager
def enabled(on: bool = True) -> Iterator[None]:
    """Within this, the kernels are used for tensors on the CPU."""
    before, _switch.on = _switch.on, on
    try:
        yield
    finally:
        _switch.on = before


def applies(tensor: Tensor) -> bool:
    return tensor.is_cpu and _switch.on


def kernel(function: Function) -> Function:
    """Compile on first use. Sums may be reordered, for vector code, but a NaN stays a NaN."""
    compiled = numba.njit(function, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
    with suppress(RuntimeError):  # With no folder to write to, each process compiles.
        compiled.enable_caching()
    return cast(Function, compiled)
