"""Held-out moments of someone's env, with the true values that the probes look for."""

import re

import numpy as np

from wm_bench.measures.probes import STEPS
from wm_bench.pixels.world import Scenes
from wm_envs.replay.framing import Framing, inner_side
from wm_envs.replay.random_actions import random_actions
from wm_envs.replay.tasks import PROBE, episode_seed
from wm_envs.replay.view import View

CHANCE = 1 / 15
"""That a moment becomes a scene, so an episode gives about four."""
MOST_PROBES = 16
"""A part of the state with more numbers than this has one probe, for their mean R²."""


def collect(view: View, count: int, seed: int, size: int) -> Scenes:
    """Under random actions."""
    generator, side = np.random.default_rng([seed, PROBE]), inner_side(size)
    pictures: list[np.ndarray] = []
    states = []
    while len(pictures) < count:
        view.reset(episode_seed(generator, PROBE))
        actions = random_actions(view.env.action_space, generator)
        for _ in view.play(actions, STEPS):
            if generator.random() < CHANCE:
                pictures.append(view.picture(side))
                states.append(view.values())
    values: dict[str, np.ndarray] = {}
    for part in states[0]:
        columns = np.stack([state[part] for state in states[:count]])
        name = re.sub(r"\W", "_", "env_patch" if part == "patch" else part)
        if 1 < columns.shape[1] <= MOST_PROBES:
            values |= {f"{name}_{i}": column[:, None] for i, column in enumerate(columns.T)}
        else:
            values[name] = columns
    stacked = np.stack(pictures)
    return Scenes(values, lambda which, colours, look: Framing(size, look)(stacked[which], colours))
