"""Looking at a model without changing what it, or its training, does next."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn


def modules_of(model: object) -> list[nn.Module]:
    """The model if it is a module, and those among its attributes, also within lists and dicts."""
    held = [model, *getattr(model, "__dict__", {}).values()]
    for each in [*held]:
        if isinstance(each, dict | list | tuple):
            held += each.values() if isinstance(each, dict) else each
    return [each for each in held if isinstance(each, nn.Module)]


@contextmanager
def at_rest(model: object, device: torch.device) -> Iterator[None]:
    """Within this its modules are in eval mode. Their modes and the random numbers are put back."""
    roots = modules_of(model)
    modes = {module: module.training for root in roots for module in root.modules()}
    gpus = [] if device.type == "cpu" else [device]
    try:
        for root in roots:
            root.eval()
        with torch.random.fork_rng(gpus, device_type=device.type):
            yield
    finally:
        for module, training in modes.items():
            module.training = training
