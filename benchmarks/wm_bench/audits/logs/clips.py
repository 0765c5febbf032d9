"""Short stretches from all over a log's episodes. However long it is, only these are decoded."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from wm_bench.worlds.logs import added, stretches
from wm_bench.worlds.logs.held_out import FEWEST
from wm_envs import checks
from wm_envs.datasets import Dataset
from wm_envs.nuisance import Nuisance

HORIZON = 5
"""The blocks for which a model is rolled out. A clip has one more in front of them."""
PLANS = 1024


@dataclass(frozen=True)
class Clips:
    """Each has observations that are one block apart, and all the actions between them."""

    episodes: np.ndarray
    """(clips,): their numbers in the log. Those of one episode are next to each other."""
    steps: np.ndarray
    """(clips, observations)"""
    seen: dict[int, np.ndarray]
    """By the side of the frames, (clips, observations, ...). Vectors are the same for any side."""
    actions: np.ndarray
    """(clips, steps, m), as stored. They begin some blocks before the clip does."""
    begun: np.ndarray
    """bool (clips, steps): whether an action is within the episode. The others repeat its first."""
    states: np.ndarray | None
    """(clips, observations, n): the log's true values."""

    @property
    def groups(self) -> np.ndarray:
        """(clips,): their episodes, counted from 0."""
        return (np.diff(self.episodes, prepend=self.episodes[0]) != 0).cumsum()

    @property
    def block(self) -> int:
        return int(self.steps[0, 1] - self.steps[0, 0])

    def first(self, count: int) -> "Clips":
        seen = {side: own[:count] for side, own in self.seen.items()}
        episodes, steps, actions, begun = (
            own[:count] for own in (self.episodes, self.steps, self.actions, self.begun)
        )
        states = None if self.states is None else self.states[:count]
        return Clips(episodes, steps, seen, actions, begun, states)


def room(lengths: np.ndarray) -> int:
    """The steps that a clip may span, so that most of the steps and enough episodes have one."""
    enough = np.sort(lengths[lengths > 0])[-FEWEST:][0]
    return min(stretches.usual_length(lengths), int(enough))


def place(
    lengths: np.ndarray, episodes: np.ndarray, block: int, count: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The `episodes` and `steps` of about `count` clips, spread evenly and with no overlap.

    A probe learns more from a new episode than from a new clip. So where the `episodes` are few,
    up to half of the clips are of the log's other episodes. Those come last.
    """
    blocks = int(np.clip(room(lengths[episodes]) // block, 1, HORIZON + 1))
    generator, span = np.random.default_rng(seed), blocks * block
    long = np.flatnonzero(lengths >= span)
    own, others = np.intersect1d(long, episodes), np.setdiff1d(long, episodes)
    spare = int(np.clip(count - 2 * len(own), 0, count // 2)) if len(others) else 0
    parts = [
        _spread(lengths, chosen, span, clips, generator)
        for chosen, clips in ((own, count - spare), (others, spare))
        if clips > 1
    ]
    numbers, firsts = map(np.concatenate, zip(*parts, strict=True))
    return numbers, firsts[:, None] + block * np.arange(blocks + 1)


def _spread(
    lengths: np.ndarray, episodes: np.ndarray, span: int, count: int, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Only so many episodes are taken that each can have two clips."""
    episodes = np.sort(generator.permutation(episodes)[: count // 2])
    own = lengths[episodes]
    counts = np.minimum(np.rint(count * own / own.sum()).clip(min=1), own // span).astype(int)
    firsts = []
    for length, clips in zip(own, counts, strict=True):
        edges = np.arange(clips + 1) * length // clips
        firsts.append(generator.integers(edges[:-1], edges[1:] - span + 1))
    return episodes.repeat(counts), np.concatenate(firsts)


def read(
    dataset: Dataset,
    episodes: np.ndarray,
    steps: np.ndarray,
    sides: Collection[int],
    memory: int,
    nuisance: Nuisance,
) -> Clips:
    """With frames at each of those `sides`, and the actions of `memory` earlier blocks."""
    what = f"{steps.size:,} frames of {max(sides):,} px (clips)"
    checks.fits_in_memory(what, 3 * steps.size * sum(side**2 for side in sides))
    lead = memory * (steps[0, 1] - steps[0, 0])
    when = steps[:, :1] + np.arange(-lead, steps[0, -1] - steps[0, 0])
    # Small arrays that outlive the frames around them would keep their memory from being reused.
    kept: dict[int | str, np.ndarray] = {}
    for clip, (number, own) in enumerate(zip(episodes.tolist(), steps, strict=True)):
        parts = [dataset.part(number, step, step) for step in own.tolist()]
        stored, moments = np.concatenate([p.observations for p in parts]), when[clip].clip(min=0)
        found: dict[int | str, np.ndarray] = {
            "actions": dataset.actions(number, moments[0], own[-1])[moments - moments[0]],
            "states": np.array([p.states[0] for p in parts if p.states is not None], float),
        }
        for side in sides:
            shown = stretches.shrunk(stored, side) if dataset.frame else stored
            found[side] = added.throughout(shown, nuisance, number, own)
        for key, value in found.items():
            if key not in kept:
                # A column of whole numbers in one episode may have fractions in the next.
                kind = np.uint8 if value.ndim > 2 else np.promote_types(value.dtype, np.float32)
                kept[key] = np.empty((len(steps), *value.shape), kind)
            kept[key][clip] = value
    states = kept["states"].reshape(*steps.shape, -1) if kept["states"].size else None
    seen = {side: kept[side] for side in sides}
    return Clips(episodes, steps, seen, kept["actions"], when >= 0, states)


def plans(dataset: Dataset, steps: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Stretches of actions from anywhere in the log, (`PLANS`, steps, m), and their episodes."""
    generator = np.random.default_rng(seed)
    episodes = np.sort(generator.choice(np.flatnonzero(dataset.lengths >= steps), PLANS))
    firsts = generator.integers(dataset.lengths[episodes] - steps + 1)
    places = zip(episodes.tolist(), firsts.tolist(), strict=True)
    return np.stack([dataset.actions(n, first, first + steps) for n, first in places]), episodes
