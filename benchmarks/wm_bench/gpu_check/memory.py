"""The most memory that tensors hold at once, on a device that keeps no such count."""

import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class TensorMemory(TorchDispatchMode):
    """Counts each tensor from its first use within this, until it is freed.

    It cannot see what a kernel takes for itself, or what an allocator keeps in reserve.
    """

    def __init__(self) -> None:
        super().__init__()
        self.held = self.peak = 0
        self._counted: set[int] = set()

    def __torch_dispatch__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **kwargs or {})
        for tensor in filter(torch.is_tensor, tree_leaves((args, result))):
            if id(own := tensor.untyped_storage()) not in self._counted:
                self._counted.add(id(own))
                self.held += own.nbytes()
                weakref.finalize(own, self._free, id(own), own.nbytes())
        self.peak = max(self.peak, self.held)
        return result

    def _free(self, key: int, size: int) -> None:
        self._counted.remove(key)
        self.held -= size
