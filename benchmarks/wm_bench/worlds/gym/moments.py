"""Held-out moments of someone's env, with the true values that the probes look for."""

import re

import numpy as np

from wm_bench.pixels.source import HELD_OUT_STEPS, Scenes, probed
from wm_envs.frame import inner_side
from wm_envs.replay.tasks import PROBE, episode_seed
from wm_envs.replay.view import View

CHANCE = 1 / 15
"""That a moment becomes a scene, so an episode gives about four."""


def collect(view: View, count: int, seed: int, size: int) -> Scenes:
    """Under random actions."""
    generator, side = np.random.default_rng([seed, PROBE]), inner_side(size)
    pictures: list[np.ndarray] = []
    states = []
    while len(pictures) < count:
        for _ in view.wander(episode_seed(generator, PROBE), HELD_OUT_STEPS, generator):
            if generator.random() < CHANCE:
                pictures.append(view.picture(side))
                states.append(view.values())
    values: dict[str, np.ndarray] = {}
    for part in states[0]:
        columns = np.stack([state[part] for state in states[:count]])
        values |= probed(re.sub(r"\W", "_", "env_patch" if part == "patch" else part), columns)
    stacked = np.stack(pictures)
    return Scenes(values, lambda which, own, how: view.compositor(size, how)(stacked[which], own))
