"""People's demonstrations, which touch the walls and last for hundreds of steps."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

DEMOS = np.load(Path(__file__).parents[2] / "data" / "pusht_demos.npz")


@pytest.mark.parametrize("walls", ["legacy", "solid"])
def test_an_open_loop_replay_leaves_the_block_where_the_person_did(walls):
    keywords = {"obs_type": "state", "action_type": "absolute", "walls": walls}
    env = gym.make("wm_envs:NuisancePush-v0", -1, **keywords)
    ends = DEMOS["episode_ends"][:-1]
    assert len(ends) == 9
    for states, actions in zip(
        *(np.split(DEMOS[n], ends) for n in ("state", "action")), strict=True
    ):
        env.reset(options={"state": states[0]})
        *_, last = [env.step(action)[0] for action in actions[:-1]]
        assert np.linalg.norm(states[0, 2:4] - states[-1, 2:4]) > 20
        assert np.linalg.norm(last[2:4] - states[-1, 2:4]) < 1
        assert abs(np.angle(np.exp(1j * (last[4] - states[-1, 4])))) < 0.02
