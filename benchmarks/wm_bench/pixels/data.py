"""Training batches from stored states. Frames are drawn on demand, where they are needed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
import torch
from torch import Tensor

from wm_agents.batch import Batch
from wm_agents.device import CPU, send
from wm_envs import checks
from wm_envs.nuisance import Patch
from wm_envs.scene import Scene

if TYPE_CHECKING:
    from wm_bench.pixels.drawn import DrawnWorld

MEDIAN_FRAMES = 1001
AHEAD = 32
"""Batches that are drawn at once. For one alone, making the calls would be most of the cost."""
AHEAD_PIXELS, CPU_AHEAD_PIXELS = 20_000_000, 2_000_000
"""Fewer are drawn if they would have more pixels than this."""


@dataclass(frozen=True)
class DataSettings:
    episodes: int = 20_000
    """Episodes of training data."""
    steps: int = 60
    """Env steps in each episode."""
    size: int = 36
    """The side of a frame, in pixels."""
    block: int = 5
    """Env steps between two frames that the model sees."""
    window: int = 4
    """Frames in a training window."""
    batch: int = 64
    """Windows in a batch."""
    memory: int = 1
    """Earlier blocks of actions that a model gets in front of the current one."""

    def __post_init__(self) -> None:
        least = {"episodes": 1, "block": 1, "window": 2, "batch": 1, "memory": 0}
        for name, minimum in least.items():
            checks.integer(name, getattr(self, name), minimum)

    @property
    def offsets(self) -> np.ndarray:
        """(window, 1): the steps of a window's frames, from its first."""
        return self.block * np.arange(self.window)[:, None]

    def action_steps(self, steps: np.ndarray) -> np.ndarray:
        """For frames at `steps` (window, ...), the steps of each transition's actions.

        A frame shows no velocity, so a model's action may be earlier blocks and then the current
        one. Steps before 0 stand for zeros, as an episode starts at rest.
        """
        return steps[:-1, ..., None] + np.arange(-self.memory * self.block, self.block)

    def action_size(self, env_action_size: int) -> int:
        return (self.memory + 1) * self.block * env_action_size


class Batches(Protocol):
    """A source of training windows."""

    action_size: int
    """Of a transition: all the env's actions that a model gets for it."""

    def median_frame(self) -> Tensor: ...

    def next_batch(self) -> Batch: ...


def rewards_at(scene: Scene, states: np.ndarray) -> Tensor:
    """The reward (...) for arriving at `states` (..., state size)."""
    rewards = scene.rewards(states.reshape(-1, states.shape[-1]).astype(np.float64))
    return torch.from_numpy(rewards).float().view(states.shape[:-1])


class StateData:
    """Windows drawn uniformly from episodes of one length, which may be mapped from a file.

    If the world can draw on a GPU, only the states are sent there.
    """

    def __init__(
        self,
        world: "DrawnWorld",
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
        self.action_size = settings.action_size(actions.shape[-1])
        self.scene, self.renderer = world.scene, world.scene.renderer(settings.size, patch.look)
        drawing = None if device.type == "cpu" else world.device_renderer(settings.size, patch.look)
        self.device_renderer = None if drawing is None else drawing.to(device)
        self.generator = np.random.default_rng(seed)
        most = CPU_AHEAD_PIXELS if device.type == "cpu" else AHEAD_PIXELS
        fitting = most // (settings.window * settings.batch * settings.size**2)
        self.ahead = min(max(fitting, 1), AHEAD)
        self._ready: list[Batch] = []

    def frames(self, episodes: np.ndarray, steps: np.ndarray) -> Tensor:
        arrays = self.states[episodes, steps], self.colours[episodes, steps]
        if self.device_renderer is None:
            return send(torch.from_numpy(self.renderer(*arrays)), self.device)
        return self.device_renderer(*(send(torch.from_numpy(own), self.device) for own in arrays))

    def median_frame(self) -> Tensor:
        episodes, steps = (
            self.generator.integers(count, size=MEDIAN_FRAMES) for count in self.states.shape[:2]
        )
        return self.frames(episodes, steps).cpu().median(0).values

    def next_batch(self) -> Batch:
        if not self._ready:
            drawn = [self._draw_windows() for _ in range(self.ahead)]
            episodes, steps, actions = (np.stack(part) for part in zip(*drawn, strict=True))
            frames = self.frames(episodes[:, None], steps)
            arrivals = self.states[episodes[:, None], steps[:, 1:]]
            rewards = send(rewards_at(self.scene, arrivals), self.device)
            moves = send(torch.from_numpy(actions), self.device).flatten(-2)
            self._ready = [*map(Batch, frames, moves, rewards)]
        return self._ready.pop(0)

    def _draw_windows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Episodes (B,), the frames' steps (window, B), and actions (window − 1, B, steps, 2)."""
        settings, (count, length) = self.settings, self.states.shape[:2]
        episodes = self.generator.integers(count, size=settings.batch)
        starts = self.generator.integers(length - settings.offsets.max(), size=settings.batch)
        steps = starts + settings.offsets
        when = settings.action_steps(steps)
        return episodes, steps, self.actions[episodes[:, None], when] * (when >= 0)[..., None]
