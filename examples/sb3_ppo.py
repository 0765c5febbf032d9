"""Train Stable-Baselines3's PPO on a native batch of envs: python sb3_ppo.py [STEPS]"""

import sys

from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from wm_envs.sb3 import make_vec_env

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
envs = VecNormalize(make_vec_env("SpectralModes-v0", n_envs=32), norm_obs=False, gamma=0.9)
agent = PPO(
    "MlpPolicy",
    envs,
    learning_rate=1e-3,
    n_steps=64,
    batch_size=256,
    gamma=0.9,
    policy_kwargs={"log_std_init": -1.5},
    seed=0,
    device="cpu",
).learn(steps)

mean_return, _ = evaluate_policy(agent, make_vec_env("SpectralModes-v0", 32, seed=1000), 32)
print(f"cost per step: {-mean_return / 200:.2f}")
