"""Others' layouts of named arrays: what each is called, and which row has an action's effect."""

from collections.abc import Collection

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays.flat import Flat

TITLES = {
    "ep_offset": "LeWorldModel's columns",
    "episode_ends": "Diffusion Policy's replay buffer",
    "indices": "imitation's trajectories",
    "episode_starts": "Stable-Baselines' expert data",
    "terminals": "D4RL's arrays",
    "timeouts": "D4RL's arrays",
}
"""By an array that marks the episodes."""
LED_HERE = {
    "step_type": "V-D4RL's time steps",
    "is_first": "DreamerV2's episodes",
    "discount": "ExORL's or DrQ-v2's episodes",
}
"""These have an action of 0 beside each episode's first observation."""
COLLECTED = {"terminated", "truncated", "step_idx", "id"}
"""What stable-worldmodel's `World.collect` adds to each row."""
SAMPLE = 32


def recognise(log: Flat, arrays: Collection[str]) -> None:
    """Once the log has its episodes. `arrays` are the names of all that it has."""
    if log.title == "flat arrays":
        log.title = next((TITLES[name] for name in TITLES if name in arrays), log.title)
    if "stepid" in arrays or "DreamerV3" in log.title:
        log.title, log.reward_after = "DreamerV3's replay", True
    elif "ep_offset" in arrays and log.reward == "reward" and len(log.lengths):
        first, last = np.isnan(log.rows("reward", 0, 0, log.lengths[0] + 1)[[0, -1], 0])
        if first or (COLLECTED & set(arrays) and not last):
            log.title, log.reward_after = "stable-worldmodel's columns", True
    elif (marks := names.among(arrays, [*LED_HERE])) and _starts_idle(log):
        log.title = LED_HERE[names.key(marks[0])]
        log.logged_after = log.reward_after = True


def _starts_idle(log: Flat) -> bool:
    """Unlike a person who has not yet begun, such a writer has an action in each second row."""
    if "action" not in log.columns or "action" in log.short or log.following:
        return False
    episodes = range(0, len(log.lengths), max(len(log.lengths) // SAMPLE, 1))
    acts = np.array([log.rows("action", own, 0, 2).any(1) for own in episodes]).reshape(-1, 2)
    # A label of 0 is an action like any other, so it takes several to show a pattern.
    enough = len(acts) >= (1 if log.columns["action"].dtype.kind == "f" else 8)
    return bool(enough and not acts[:, 0].any() and acts[:, 1].mean() > 1 / 3)
