"""Looking at a model without changing what it, or its training, does next."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from wm_agents import device as devices


@contextmanager
def at_rest(model: object, device: torch.device) -> Iterator[None]:
    """Within this its modules are in eval mode. Their modes and the random numbers are put back."""
    held = [model, *getattr(model, "__dict__", {}).values()]
    roots = [each for each in held if isinstance(each, nn.Module)]
    modes = {module: module.training for root in roots for module in root.modules()}
    on_cpu, on_device = torch.get_rng_state(), devices.random_state(device)
    try:
        for root in roots:
            root.eval()
        yield
    finally:
        torch.set_rng_state(on_cpu)
        devices.set_random_state(on_device, device)
        for module, training in modes.items():
            module.training = training
