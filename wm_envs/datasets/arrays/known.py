"""Others' layouts of named arrays: what each is called, and which row has an action's effect."""

from collections.abc import Collection

import numpy as np

from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.arrays.parts import Parts

TITLES = {
    "ep_offset": "LeWorldModel's columns",
    "episode_ends": "Diffusion Policy's replay buffer",
    "indices": "imitation's trajectories",
    "episode_starts": "Stable-Baselines' expert data",
    "terminals": "D4RL's arrays",
    "timeouts": "D4RL's arrays",
}
"""By an array that marks the episodes."""
LED_HERE = {"is_first": "DreamerV2's episodes", "discount": "ExORL's or DrQ-v2's episodes"}
"""By an array that each episode's file has."""
DREAMER_V3 = "DreamerV3's replay"
COLLECTED = {"terminated", "truncated", "step_idx", "id"}
"""What stable-worldmodel's `World.collect` adds to each row."""
SAMPLE = 32


def recognise(log: Flat, arrays: Collection[str]) -> None:
    """Once the log has its episodes. `arrays` are the names of all that it has."""
    if "stepid" in arrays:
        log.title, log.reward_after = DREAMER_V3, True
    elif "ep_offset" in arrays and log.reward == "reward" and len(log.lengths):
        first, last = np.isnan(log.rows("reward", 0, 0, log.lengths[0] + 1)[[0, -1], 0])
        if first or (COLLECTED & set(arrays) and not last):
            log.title, log.reward_after = "stable-worldmodel's columns", True
    elif "step_type" in arrays:
        _shift(log, "V-D4RL's time steps")
    elif isinstance(log, Parts) and len(log.parts) == len(log.lengths):
        titles = [LED_HERE[name] for name in LED_HERE if name in arrays]
        if titles:
            _shift(log, titles[0])


def _shift(log: Flat, title: str) -> None:
    """These writers put an action of 0 beside each episode's first observation."""
    if "action" in log.columns and "action" not in log.short and not log.following:
        episodes = range(0, len(log.lengths), max(len(log.lengths) // SAMPLE, 1))
        if not any(log.rows("action", own, 0, 1).any() for own in episodes):
            log.title, log.logged_after = title, True
