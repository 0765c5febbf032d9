"""A LeWorldModel (Maes et al., 2026) from its folder, as a model that our planner takes."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wm_agents.networks.dino import IMAGENET
from wm_agents.planner import PlannerSettings
from wm_bench.foreign.frames import FrameReader
from wm_bench.foreign.leworldmodel_config import read, unloadable
from wm_bench.foreign.leworldmodel_networks import VIT_NAMES, Predictor, build
from wm_bench.foreign.torch_weights import BadWeights, Weights
from wm_envs import checks

BLOCK = 5
"""Env steps between frames, in the published models."""
PUSH_MEAN, PUSH_DEVIATION = (-0.0078, 0.0069), (0.2085, 0.2067)
"""Of the actions in `pusht_expert_train.h5`, as its users report them. The units are ours."""


class LeWorldModel(nn.Module):
    """A `StatefulModel`. The latent of a frame is `embed`'s, and `encode` gives a state.

    A state is the latest latent, then `history` − 1 slots for the steps before it, and then the
    number of slots in use. A slot holds a latent and its actions, and the oldest comes first.
    """

    action_mean: Tensor
    action_std: Tensor

    def __init__(self, parts: dict[str, Any], size: int, encoder: nn.Module, predictor: Predictor):
        """`parts` are its config's."""
        super().__init__()
        block, action_mean, action_std, self.notes = _actions(predictor.action_width, parts)
        self.notes += (
            f"It sees the whole frame at {size} px, with ImageNet's normalisation. The published "
            "models were trained on other renderers' frames, which have no grey border, so their "
            "scores here are not the published ones.",
        )
        # The rounding of bf16 can exceed what the patch does to a model that all but ignores it.
        self.reader = FrameReader(size, *IMAGENET, bf16=False)
        self.encoder, self.predictor = encoder, predictor
        self.size, self.block, self.action_size = size, block, len(action_mean)
        self.history, self.latent = predictor.positions.shape
        self.slot = self.latent + block * self.action_size
        for name, values in (("action_mean", action_mean), ("action_std", action_std)):
            self.register_buffer(name, torch.from_numpy(np.tile(values, block)).float())
        self.planner = PlannerSettings(
            5, 300, 30, 30, deviation=float(action_std.mean()), block=block, execute=5
        )
        """The published one, whose first samples have the deviation of the training actions."""

    def embed(self, observations: Tensor) -> Tensor:
        """uint8 frames (..., size, size, 3) as latents (..., k)."""
        return self.reader(observations, self.encoder)

    def encode(self, observations: Tensor) -> Tensor:
        return functional.pad(self.embed(observations), (0, (self.history - 1) * self.slot + 1))

    def correct(self, states: Tensor, observations: Tensor) -> Tensor:
        """The published planner starts each plan from one frame, and keeps nothing of the last."""
        return self.encode(observations)

    def expect(self, states: Tensor) -> Tensor:
        return states[..., : self.latent]

    def predict(self, states: Tensor, actions: Tensor) -> Tensor:
        """The states that follow `actions` (..., block × action_size), in the env's units."""
        widths = (self.latent + (self.history - 1) * self.slot + 1, len(self.action_mean))
        if (states.shape[-1], actions.shape[-1]) != widths:
            raise ValueError(
                f"predict takes states of {widths[0]} numbers, as encode gives, and {self.block} "
                f"actions of {self.action_size}; got {states.shape[-1]} and {actions.shape[-1]}"
            )
        flat = states.reshape(-1, widths[0])
        moves = ((actions - self.action_mean) / self.action_std).reshape(-1, widths[1]).float()
        used = flat[:, -1].long()
        slots = functional.pad(flat[:, self.latent : -1], (0, self.slot))
        slots = slots.unflatten(1, (self.history, self.slot))
        newest = functional.one_hot(used, self.history).bool()[..., None]
        slots = torch.cat([self.expect(flat), moves], -1)[:, None].where(newest, slots)

        filled = slots[:, : int(used.max()) + 1]
        latents = self.predictor(filled[..., : self.latent], filled[..., self.latent :], used)
        kept = slots[:, 1:].where(newest[:, -1:], slots[:, :-1])
        count = (flat[:, -1:] + 1).clamp(max=self.history - 1)
        return torch.cat([latents, kept.flatten(1), count], -1).reshape(states.shape)


def load(folder: Path) -> LeWorldModel:
    """The model in a folder with `config.json` and `weights.pt`, on the CPU.

    LeWorldModel saves nothing of its actions but their number. A user may add to `config.json` the
    env steps between frames as `block`, and the `action_mean` and `action_std` of each number of
    one step's action. What is lacking is assumed, and the model's `notes` say so.
    """
    if not (path := folder / "config.json").is_file():
        raise ValueError(f"{folder} has no config.json, which a LeWorldModel's folder needs")
    parts, weights = read(path), Weights(_weights_file(folder), VIT_NAMES)
    try:
        networks = build(parts, weights)
    except BadWeights:
        raise
    except ValueError as error:
        raise unloadable(path, error) from None
    return LeWorldModel(parts, *networks).eval().requires_grad_(False)


def _weights_file(folder: Path) -> Path:
    """`weights.pt`, or else the only `.pt` file: training names its files after their epoch."""
    found = sorted(path for path in folder.glob("*.pt") if path.is_file())
    if folder / "weights.pt" in found:
        return folder / "weights.pt"
    if len(found) != 1:
        others = f"; give that name to one of {', '.join(p.name for p in found)}" if found else ""
        raise ValueError(f"{folder} has no weights.pt{others}")
    return found[0]


def _actions(width: int, parts: Any) -> tuple[int, np.ndarray, np.ndarray, tuple[str, ...]]:
    """The block and the statistics, for `width` numbers to a prediction, and what was assumed."""
    block, action_mean, action_std = map(parts.get, ("block", "action_mean", "action_std"))
    notes: tuple[str, ...] = ()
    if (action_mean is None) != (action_std is None):
        raise ValueError("give both action_mean and action_std, or neither")
    if block is None and action_mean is not None:
        count = len(checks.array("action_mean", action_mean))
        if width % count:
            raise ValueError(
                f"action_mean has {count} numbers, but the model takes {width} at once"
            )
        block = width // count
    if block is None:
        block = BLOCK if width % BLOCK == 0 else 1
        notes += (
            f"The folder does not say how many env steps a prediction spans. Its {width} action "
            f"numbers are taken as {block} × {width // block}: steps × numbers a step. If that is "
            "wrong, add block to config.json.",
        )
    if width % checks.integer("block", block, 1):
        raise ValueError(f"block must divide the model's {width} action numbers, got {block}")
    shape = (width // block,)
    if action_mean is None:
        if shape == (len(PUSH_MEAN),):
            action_mean, action_std = PUSH_MEAN, PUSH_DEVIATION
            assumed = "Those of the published Push-T data are assumed (a deviation of 0.21)"
        else:
            action_mean, action_std = [0.0] * shape[0], [1.0] * shape[0]
            assumed = "Actions are passed on unchanged"
        notes += (
            f"The folder lacks the statistics by which its actions were normalised. {assumed}. If "
            "it was trained on other data, its success means little until action_mean and "
            "action_std are added to config.json. What its encoder looks at does not depend on "
            "them.",
        )
    mean = checks.array("action_mean", action_mean, shape)
    deviation = checks.array("action_std", action_std, shape)
    if not (deviation > 0).all():
        raise ValueError(f"action_std must be above 0, got {action_std}")
    return block, mean, deviation, notes
