"""Teach the arm to reach goals, by SAC with hindsight replay: python sb3_her.py [STEPS] [SEED]"""

import sys

import gymnasium as gym
import numpy as np
from stable_baselines3 import SAC, HerReplayBuffer

from wm_envs.sb3 import make_vec_env

ID, TASKS = "NuisanceReacherGoal-v0", 1000
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 32_000
seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0


def success(act):
    """The share of goals reached, on tasks whose seeds training does not use."""
    envs = gym.make_vec(ID, TASKS, obs_type="goal")
    observations, _ = envs.reset(seed=1_000_000)
    reached = np.zeros(TASKS, bool)
    for _ in range(envs.spec.max_episode_steps):
        observations, _, terminated, _, _ = envs.step(act(observations))
        reached |= terminated
    return reached.mean()


agent = SAC(
    "MultiInputPolicy",
    make_vec_env(ID, n_envs=16, env_kwargs={"obs_type": "goal"}),
    replay_buffer_class=HerReplayBuffer,
    buffer_size=steps,
    learning_starts=2000,  # Hindsight needs whole episodes: at least n_envs × 50 steps.
    learning_rate=2e-3,
    gamma=0.9,
    tau=0.02,
    ent_coef="auto_0.05",
    policy_kwargs={"net_arch": [64, 64]},
    seed=seed,
    device="cpu",
).learn(steps)

generator = np.random.default_rng(seed)
print(f"random actions: {success(lambda _: generator.uniform(-1, 1, (TASKS, 2))):.1%}")
print(f"SAC with HER: {success(lambda seen: agent.predict(seen, deterministic=True)[0]):.1%}")
