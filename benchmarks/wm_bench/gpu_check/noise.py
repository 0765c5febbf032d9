"""A GPU has a generator of its own, so one seed would not give it the CPU's results."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

DRAWS: tuple[Callable[..., Tensor], ...] = torch.rand, torch.randn, torch.randint


class CpuNoise(TorchFunctionMode):
    """Within this, the random numbers of our losses come from the CPU's generator.

    Dropout's do not.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        options = dict(kwargs or {})
        if func in DRAWS and options.get("device"):
            return func(*args, **options | {"device": "cpu"}).to(options["device"])
        if func is Tensor.normal_ and not args[0].is_cpu:
            drawn = torch.empty(args[0].shape, dtype=args[0].dtype).normal_(*args[1:], **options)
            return args[0].copy_(drawn)
        return func(*args, **options)
