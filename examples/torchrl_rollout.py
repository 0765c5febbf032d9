"""Collect TensorDicts from a native batch of envs with TorchRL: python torchrl_rollout.py"""

import gymnasium as gym
from gymnasium.vector import AutoresetMode
from torchrl.envs import GymWrapper

envs = gym.make_vec(
    "wm_envs:NuisancePush-v0",
    num_envs=8,
    obs_type="state",
    max_episode_steps=20,
    autoreset_mode=AutoresetMode.DISABLED,  # TorchRL resets each env itself.
)
env = GymWrapper(envs)
env.set_seed(0)
rollout = env.rollout(50, break_when_any_done=False)

print("observations:", tuple(rollout["observation"].shape))
print("episodes that ended:", int(rollout["next", "done"].sum()))
