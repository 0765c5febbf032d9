"""What an env costs before it runs: memory, and the wait for its first step."""

import statistics
import subprocess
import sys
import time
import tracemalloc

import gymnasium as gym

from wm_bench.speed.comparisons import PUSH

FIRST_STEP = f"import gymnasium as gym; env = gym.make('{PUSH}'); env.reset(); env.step([0, 0])"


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


def start_seconds() -> float:
    """A new Python's import and first step with pixels, from a warm cache: the median of 5."""
    times = []
    for _ in range(1 + 5):
        started = time.perf_counter()
        subprocess.run([sys.executable, "-c", FIRST_STEP], check=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])
