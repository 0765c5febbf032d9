"""A file of named tensors that `torch.save` wrote, read without running any code in it."""

import pickle
import re
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn


class BadWeights(ValueError):
    """The fault is in the file of weights, or in how it goes with its config."""


class Weights:
    """Hands out each tensor once, and names any that is missing, of another shape or left over."""

    def __init__(self, path: Path, renamed: Mapping[str, str]) -> None:
        """`renamed` has parts of the stored names, and what each is called here."""
        self.path = path
        stored = _read(path)
        self.names = {name: name for name in stored}
        for old, new in renamed.items():
            self.names = {name.replace(old, new): own for name, own in self.names.items()}
        self.left = {name: stored[own] for name, own in self.names.items()}

    def take(self, name: str, *shape: int) -> Tensor:
        if name not in self.left:
            raise self._mismatch(f"it lacks {name}")
        tensor, stored = self.left.pop(name), self.names[name]
        if tensor.shape != shape:
            raise self._mismatch(f"{stored} has the shape {tuple(tensor.shape)}, and not {shape}")
        if not tensor.isfinite().all():
            raise BadWeights(f"{self.path} is damaged: {stored} holds NaN or infinity")
        return tensor.float() if tensor.is_floating_point() else tensor

    def fill(self, module: nn.Module, name: str) -> nn.Module:
        """Give `module`, which may be on the meta device, the tensors under `name`."""
        wanted = module.state_dict().items()
        tensors = {key: self.take(f"{name}.{key}", *each.shape) for key, each in wanted}
        module.load_state_dict(tensors, assign=True)
        return module

    def close(self) -> None:
        if self.left:
            first = self.names[next(iter(self.left))]
            raise self._mismatch(f"{len(self.left)} of its tensors have no place, such as {first}")

    def _mismatch(self, how: str) -> ValueError:
        return BadWeights(f"{self.path} does not match its config: {how}")


def _read(path: Path) -> dict[str, Tensor]:
    advice = "save the weights alone, with torch.save(model.state_dict(), path)"
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except PermissionError:
        raise
    except Exception as error:  # Which kind depends on where the file is damaged.
        named = re.search(r"GLOBAL (\S+)", str(error))
        if isinstance(error, pickle.UnpicklingError) and named:
            raise ValueError(
                f"{path} holds a pickled object, {named[1]}, which could run code; {advice}"
            ) from None
        raise ValueError(
            f"{path} is damaged, cut short, or not a file that torch.save wrote "
            f"({path.stat().st_size:,} bytes)"
        ) from error
    if not isinstance(stored, dict) or not all(
        isinstance(name, str) and isinstance(tensor, Tensor) for name, tensor in stored.items()
    ):
        raise ValueError(f"{path} holds something other than named tensors; {advice}")
    return stored
