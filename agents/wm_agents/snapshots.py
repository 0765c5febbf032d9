"""A training under way, from which it can go on exactly as it would have."""

from typing import Any, Protocol

import torch
from torch import nn
from torch.optim import Optimizer

from wm_agents.device import send


class Snapshots(Protocol):
    """Keeps one training's newest snapshot, which holds only tensors and plain values."""

    def load(self) -> dict[str, Any] | None: ...

    def is_due(self) -> bool: ...

    def save(self, snapshot: dict[str, Any]) -> None: ...


def capture(model: nn.Module, optimiser: Optimizer, device: torch.device) -> dict[str, Any]:
    """All of a model's buffers, also those that a checkpoint leaves out, but no other attribute."""
    on_gpu = None if device.type == "cpu" else torch.get_device_module(device).get_rng_state(device)
    return {
        "weights": model.state_dict(),
        "buffers": dict(model.named_buffers()),
        "optimiser": optimiser.state_dict(),
        "random": torch.get_rng_state(),
        f"{device.type}_random": on_gpu,
    }


def restore(
    snapshot: dict[str, Any], model: nn.Module, optimiser: Optimizer, device: torch.device
) -> None:
    for path, buffer in snapshot["buffers"].items():
        # A buffer's shape may have changed in training.
        owner, _, name = path.rpartition(".")
        setattr(model.get_submodule(owner), name, send(buffer, device))
    model.load_state_dict(snapshot["weights"])
    optimiser.load_state_dict(snapshot["optimiser"])
    torch.set_rng_state(snapshot["random"])
    if (on_gpu := snapshot.get(f"{device.type}_random")) is not None:
        torch.get_device_module(device).set_rng_state(on_gpu, device)
