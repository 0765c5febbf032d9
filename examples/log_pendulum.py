"""Log random actions in Gymnasium's Pendulum, as an .npz for `wm-bench spectrum`."""

import sys
from pathlib import Path

import gymnasium as gym
import numpy as np

EPISODES, STEPS = 500, 200

env = gym.make("Pendulum-v1")
actions = np.random.default_rng(0).uniform(-2, 2, (EPISODES, STEPS, 1))
observations = [
    [env.reset(seed=episode)[0], *(env.step(action)[0] for action in actions[episode])]
    for episode in range(EPISODES)
]
with Path(sys.argv[1] if len(sys.argv) > 1 else "pendulum.npz").open("xb") as file:
    np.savez(file, observations=observations, actions=actions)
