"""The `-v0` envs may never change. These values were recorded when they were released."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

RECORDS = json.loads((Path(__file__).parents[1] / "data" / "frozen.json").read_text())


def fingerprint(id, keywords):
    """Sums of all that two short episodes of eight envs return."""
    envs = gym.make_vec(f"wm_envs:{id}", 8, max_episode_steps=12, **keywords)
    envs.reset(seed=0)
    shape, totals = envs.action_space.shape, 0
    for step in range(25):
        actions = np.sin(np.arange(np.prod(shape)) + step / 8).reshape(shape)
        observations, rewards, _, _, info = envs.step(actions)
        parts = observations.values() if isinstance(observations, dict) else [observations]
        totals += np.array(
            [np.abs(values).sum(dtype=float) for values in (*parts, rewards, *info.values())]
        )
    return totals.tolist()


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record["id"])
def test_a_released_env_gives_what_it_gave(record):
    assert fingerprint(record["id"], record["keywords"]) == pytest.approx(record["sums"], rel=1e-6)
