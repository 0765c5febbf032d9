"""A model that was trained elsewhere, as our planner and probes need it."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from wm_agents.erasing.eraser import Eraser
from wm_agents.world_model import StatefulModel, WorldModel
from wm_envs import checks, user_code
from wm_envs.frame import CELLS

CHUNK = 64
"""Frames that it is given at once."""
WIDEST = 2**20
"""Numbers in a latent."""
ADVICE = {
    **dict.fromkeys(
        ("encode", "embed"), "; if it wants frames of another side, give it an attribute size"
    ),
    "predict": "; the attributes block or planner choose another width of actions",
}
"""For a model that was trained on other data than ours."""


def adapted(
    model: Any, size: int, eraser: Eraser | None = None, advice: Mapping[str, str] = ADVICE
) -> tuple[WorldModel, int]:
    """The model for frames of side `size`, and the side at which our worlds must draw them.

    It sees them through the `eraser`, if there is one.
    """
    needs(model, "encode")
    kind = _Stateful if isinstance(model, StatefulModel) else _Plain
    return kind(model, checks.integer("size", size, 1), eraser, advice), -(-size // CELLS) * CELLS


def needs(model: Any, method: str) -> None:
    if not has(model, method):
        raise ValueError(f"a model needs a method {method}, which {type(model).__name__} lacks")


def has(model: Any, method: str) -> bool:
    return callable(getattr(model, method, None))


class _Plain:
    """Spares a model further leading dimensions and large batches, and checks what it gives."""

    def __init__(
        self, model: Any, size: int, eraser: Eraser | None, advice: Mapping[str, str]
    ) -> None:
        self.model, self.size, self._eraser, self.advice = model, size, eraser, advice

    def encode(self, observations: Tensor) -> Tensor:
        return self._of_frames("encode", observations)

    def predict(self, latents: Tensor, actions: Tensor) -> Tensor:
        flat, moves = latents.flatten(0, actions.ndim - 2), actions.flatten(0, -2)
        following = self._call("predict", flat, moves)
        if following.shape != flat.shape:
            raise ValueError(
                f"predict must give latents {tuple(flat.shape)}, got {tuple(following.shape)}"
            )
        return following.reshape(latents.shape)

    def _of_frames(self, name: str, observations: Tensor) -> Tensor:
        parts = []
        for frames in map(self._resized, observations.flatten(0, -4).split(CHUNK)):
            parts.append(latents := self._call(name, frames))
            is_each = latents.ndim > 1 and len(latents) == len(frames)
            if not (is_each and 0 < latents[0].numel() <= WIDEST):
                raise ValueError(
                    f"{name} must give latents ({len(frames)}, ...) for frames "
                    f"{tuple(frames.shape)}, each of up to {WIDEST:,} numbers, got "
                    f"{tuple(latents.shape)}"
                )
            if not latents.isfinite().all():
                raise ValueError(f"{name} gives latents that hold NaN or infinity")
        return torch.cat(parts).unflatten(0, observations.shape[:-3])

    def _resized(self, frames: Tensor) -> Tensor:
        frames = self._eraser(frames) if self._eraser else frames
        if frames.shape[1] == self.size:
            return frames
        images = frames.permute(0, 3, 1, 2).float()
        images = functional.interpolate(images, self.size, mode="bilinear", antialias=True)
        return images.round().to(torch.uint8).permute(0, 2, 3, 1).contiguous()

    def _call(self, name: str, *inputs: Tensor) -> Tensor:
        try:
            # It may change what it is given, such as the planner's own plans.
            result = getattr(self.model, name)(*(own.clone() for own in inputs))
        except Exception as error:
            given = " and ".join(f"{each.dtype} {tuple(each.shape)}" for each in inputs)
            what = f"{name} fails on tensors of {given}{self.advice.get(name, '')}"
            raise user_code.failure(what, error) from error
        try:
            return torch.as_tensor(result, device=inputs[0].device).float()
        except (TypeError, ValueError, RuntimeError):
            raise ValueError(f"{name} must give one array, got {type(result).__name__}") from None


class _Stateful(_Plain):
    def embed(self, observations: Tensor) -> Tensor:
        return self._of_frames("embed", observations)

    def correct(self, states: Tensor, observations: Tensor) -> Tensor:
        return self._call("correct", states, self._resized(observations))

    def expect(self, states: Tensor) -> Tensor:
        return self._call("expect", states)
