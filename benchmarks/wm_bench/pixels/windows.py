"""The one sampler of training windows, and what it needs of a source's episodes."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from wm_agents.batch import Batch
from wm_agents.device import CPU, send
from wm_bench.pixels.data import DataSettings

MEDIAN_FRAMES = 1001
AHEAD = 32
"""Batches that are drawn at once. For one alone, making the calls would be most of the cost."""
AHEAD_PIXELS, CPU_AHEAD_PIXELS = 20_000_000, 2_000_000
"""Fewer are drawn if they would have more pixels than this."""


class Episodes(ABC):
    """Its methods take episodes' numbers and env steps, as arrays that broadcast."""

    lengths: np.ndarray
    """The env steps of each."""
    leads: np.ndarray | int = 0
    """The first steps of each, which are held only for their actions."""
    stride = 1
    """Only every so many steps have an observation."""
    action_size: int
    """Of one env step."""
    streams = False
    """Whether `renew` ever replaces any."""

    @abstractmethod
    def observations(self, episodes: np.ndarray, steps: np.ndarray) -> Tensor: ...

    @abstractmethod
    def actions(self, episodes: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Those that lead from these steps to the next, in a model's units."""

    @abstractmethod
    def rewards(self, episodes: np.ndarray, steps: np.ndarray) -> np.ndarray | None:
        """For arriving at these steps, as float32, if there are any."""

    def renew(self, drawn: int) -> bool:
        """Is told of each batch's observations. Says whether it has replaced some episodes."""
        return False


class Windows:
    """Batches in which every window of the episodes is equally likely."""

    def __init__(
        self, episodes: Episodes, settings: DataSettings, seed: int, device: torch.device = CPU
    ) -> None:
        self.episodes, self.settings, self.device = episodes, settings, device
        self.action_size = settings.action_size(episodes.action_size)
        """Of a transition: all the env's actions that a model gets for it."""
        self.generator = np.random.default_rng(seed)
        most = CPU_AHEAD_PIXELS if device.type == "cpu" else AHEAD_PIXELS
        fitting = most // (settings.window * settings.batch * settings.size**2)
        self.ahead = 1 if episodes.streams else min(max(fitting, 1), AHEAD)
        self._ready: list[Batch] = []
        self._count_windows()

    def median_frame(self) -> Tensor:
        lengths, stride = self.episodes.lengths, self.episodes.stride
        chosen = self.generator.choice(np.flatnonzero(lengths), MEDIAN_FRAMES)
        steps = stride * self.generator.integers(lengths[chosen] // stride + 1)
        return self.episodes.observations(chosen, steps).cpu().median(0).values

    def next_batch(self) -> Batch:
        if not self._ready:
            self._ready = self._batches()
        return self._ready.pop(0)

    def _count_windows(self) -> None:
        episodes, settings = self.episodes, self.settings
        check_span(episodes.lengths, settings, "the data")
        self._leads = np.broadcast_to(episodes.leads, episodes.lengths.shape)
        room = episodes.lengths - self._leads - settings.span
        self._counts = counts = (room // episodes.stride + 1).clip(min=0)
        self._chances = None if (counts == counts[0]).all() else counts / counts.sum()

    def _batches(self) -> list[Batch]:
        episodes, settings = self.episodes, self.settings
        if episodes.renew(settings.window * settings.batch):
            self._count_windows()
        drawn = [self._draw() for _ in range(self.ahead)]
        chosen, starts = (np.stack(part) for part in zip(*drawn, strict=True))
        steps = starts + settings.offsets[..., None]  # (window, ahead, batch)
        when = settings.action_steps(steps)
        actions = episodes.actions(chosen[..., None], when.clip(min=0)) * (when >= 0)[..., None]
        moves = self._sent(actions).flatten(-2)
        chosen, steps = chosen[:, None], steps.swapaxes(0, 1)
        seen, rewards = episodes.observations(chosen, steps), episodes.rewards(chosen, steps[:, 1:])
        if rewards is None:
            return [*map(Batch, seen, moves)]
        return [*map(Batch, seen, moves, send(torch.from_numpy(rewards), self.device))]

    def _draw(self) -> tuple[np.ndarray, np.ndarray]:
        """A batch's episodes, and the step at which each one's window starts."""
        chosen = self.generator.choice(len(self._counts), self.settings.batch, p=self._chances)
        starts = self.episodes.stride * self.generator.integers(self._counts[chosen])
        return chosen, self._leads[chosen] + starts

    def _sent(self, actions: np.ndarray) -> Tensor:
        """Batch by batch."""
        return send(torch.from_numpy(np.ascontiguousarray(actions.swapaxes(0, 1))), self.device)


def check_span(lengths: np.ndarray, settings: DataSettings, where: str) -> None:
    if (longest := np.max(lengths, initial=0)) < settings.span:
        raise ValueError(
            f"training needs episodes of {settings.span} steps, for windows of {settings.window} "
            f"observations {settings.block} steps apart, but the longest in {where} has {longest}; "
            "try a smaller data.block or data.window"
        )


def drawing(
    on_cpu: Callable[..., np.ndarray],
    on_device: Callable[[], nn.Module | None],
    device: torch.device,
) -> Callable[..., Tensor]:
    """What turns arrays into frames on `device`. If it can draw there, only the arrays are sent."""
    if device.type == "cpu" or (module := on_device()) is None:
        return lambda *arrays: send(torch.from_numpy(on_cpu(*arrays)), device)
    there = module.to(device)
    return lambda *arrays: there(*(send(torch.from_numpy(own), device) for own in arrays))
