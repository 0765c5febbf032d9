"""The memory that an env takes."""

import tracemalloc

import gymnasium as gym

from wm_bench.speed.comparisons import PUSH


def bytes_per_env(count: int) -> float:
    """The peak memory of making and stepping `count` envs with state observations, for each."""
    tracemalloc.start()
    # At the smallest size, as drawing the background is a cost that does not grow with the envs.
    envs = gym.make_vec(PUSH, count, obs_type="state", size=18)
    envs.reset(seed=0)
    envs.step(envs.action_space.sample())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / count
