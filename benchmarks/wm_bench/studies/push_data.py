"""Training batches from stored states. Frames are drawn on demand, where they are needed."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from wm_agents.batch import Batch
from wm_envs.nuisance import Patch
from wm_envs.push import Renderer, collect
from wm_envs.push.torch_render import TorchRenderer

CPU = torch.device("cpu")
MEDIAN_FRAMES = 1001
AHEAD = 32
"""Batches that a GPU draws at once. For one alone, launching the kernels would be all the cost."""


@dataclass(frozen=True)
class DataSettings:
    episodes: int = 20_000
    steps: int = 60
    """In each episode."""
    size: int = 36
    """The side of a frame."""
    block: int = 5
    """Env steps between two frames that the model sees."""
    window: int = 4
    """Frames in a training window."""
    batch: int = 64
    """Windows in a batch."""

    @property
    def offsets(self) -> np.ndarray:
        """(window, 1): the steps of a window's frames, from its first."""
        return self.block * np.arange(self.window)[:, None]

    def action_steps(self, steps: np.ndarray) -> np.ndarray:
        """For frames at `steps` (window, ...), the steps of each transition's actions.

        A frame does not show the pusher's velocity, so a model's action is the previous block
        and then the current one. Steps before 0 stand for zeros, as the pusher starts at rest.
        """
        return steps[:-1, ..., None] + np.arange(-self.block, self.block)


class PushData:
    """Windows drawn uniformly from episodes of one length, which may be mapped from a file.

    On a GPU only the states are sent, and the frames are drawn there.
    """

    def __init__(
        self,
        states: np.ndarray,
        actions: np.ndarray,
        colours: np.ndarray,
        patch: Patch,
        settings: DataSettings,
        seed: int,
        device: torch.device = CPU,
    ) -> None:
        self.states, self.actions, self.colours = states, actions, colours
        self.settings, self.device = settings, device
        if (span := int(settings.offsets.max())) > actions.shape[1]:
            raise ValueError(f"training needs episodes of {span} steps, got {actions.shape[1]}")
        self.action_size = 2 * settings.block * actions.shape[-1]
        self.renderer = Renderer(settings.size, patch.look)
        self.torch_renderer = TorchRenderer(settings.size, patch.look).to(device)
        self.generator = np.random.default_rng(seed)
        self.ahead = 1 if device.type == "cpu" else AHEAD
        self._ready: list[Batch] = []

    @classmethod
    def collect(
        cls, settings: DataSettings, patch: Patch, seed: int, device: torch.device = CPU
    ) -> "PushData":
        """A seed gives the same states, actions and order of batches under every nuisance."""
        states, actions = collect(settings.episodes, settings.steps, seed)
        colours = patch.sample(settings.episodes, settings.steps, seed)
        return cls(states, actions, colours, patch, settings, seed, device)

    def frames(self, episodes: np.ndarray, steps: np.ndarray) -> Tensor:
        arrays = self.states[episodes, steps], self.colours[episodes, steps]
        if self.device.type == "cpu":
            return torch.from_numpy(self.renderer(*arrays))
        return self.torch_renderer(*(torch.from_numpy(array).to(self.device) for array in arrays))

    def median_frame(self) -> Tensor:
        episodes, steps = (
            self.generator.integers(count, size=MEDIAN_FRAMES) for count in self.states.shape[:2]
        )
        return self.frames(episodes, steps).median(0).values.cpu()

    def next_batch(self) -> Batch:
        if not self._ready:
            drawn = [self._draw_windows() for _ in range(self.ahead)]
            episodes, steps, actions = (np.stack(part) for part in zip(*drawn, strict=True))
            frames = self.frames(episodes[:, None], steps)
            self._ready = [
                *map(Batch, frames, torch.from_numpy(actions).to(self.device).flatten(-2))
            ]
        return self._ready.pop(0)

    def _draw_windows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Episodes (B,), the frames' steps (window, B), and actions (window − 1, B, steps, 2)."""
        settings, (count, length) = self.settings, self.states.shape[:2]
        episodes = self.generator.integers(count, size=settings.batch)
        starts = self.generator.integers(length - settings.offsets.max(), size=settings.batch)
        steps = starts + settings.offsets
        when = settings.action_steps(steps)
        return episodes, steps, self.actions[episodes[:, None], when] * (when >= 0)[..., None]
