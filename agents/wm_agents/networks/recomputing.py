"""Less memory for more time: layers keep only their input, and run again for the gradient."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint


class Recomputing(nn.Module):
    """A network that passes its large layers through `through`."""

    recomputes = False

    def through(self, layers: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
        """`layers` may run twice, with the same random numbers, so they must keep no statistics."""
        if self.recomputes and self.training and torch.is_grad_enabled():
            return checkpoint(layers, inputs, use_reentrant=False)
        return layers(inputs)


def set_recomputing(model: nn.Module, on: bool) -> None:
    """For all of the model's networks that can, while they train."""
    for module in model.modules():
        if isinstance(module, Recomputing):
            module.recomputes = on
