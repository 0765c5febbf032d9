"""Whether an env does the same again after the same seed and actions."""

from itertools import islice, zip_longest

import numpy as np

from wm_envs.replay.random_actions import random_actions
from wm_envs.replay.view import View

SEEDS, SIDE = (1, 2), 32
FRAME_TOLERANCE = 2
"""Levels of 255. A GPU's renderer need not round alike each time."""

Moment = tuple[np.ndarray | None, np.ndarray]


def check_replays(first: View, second: View, steps: int) -> None:
    """Refuse an env that does otherwise in `second`, which may be the same view or another."""
    before = [_episode(first, seed, steps) for seed in SEEDS]
    for seed, episode in zip(SEEDS, before, strict=True):
        for step, moments in enumerate(zip_longest(episode, _episode(second, seed, steps))):
            if what := _difference(*moments):
                when = f"after {step} of the same actions" if step else "at the very start"
                where = "two episodes" if first is second else "two copies of it"
                raise ValueError(
                    f"{first.env.unwrapped} does not replay, which goal tasks need: in {where} "
                    f"from reset(seed={seed}), {what} differs {when}. Its reset must call "
                    "super().reset(seed=seed) and clear all state, and every random number must "
                    "come from self.np_random"
                )


def _episode(view: View, seed: int, steps: int) -> list[Moment]:
    view.reset(seed)
    moments = [(view.state(), view.picture(SIDE))]
    for action in islice(random_actions(view.env.action_space, np.random.default_rng(seed)), steps):
        view.step(action)
        moments.append((view.state(), view.picture(SIDE)))
        if view.over:
            break
    return moments


def _difference(first: Moment | None, second: Moment | None) -> str:
    if first is None or second is None:
        return "the episode's end"
    if first[0] is not None and second[0] is not None:
        if not np.isfinite(first[0]).all():
            raise ValueError(f"the env's state must be finite, but is {first[0]}")
        if not np.allclose(first[0], second[0], atol=1e-6):
            return "the state"
    return "the frame" if abs(first[1].astype(int) - second[1]).max() > FRAME_TOLERANCE else ""
