"""Times an env's steps. It imports nothing of ours, so that the peer's Python can run it too."""

import itertools
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

HOLD = 5
"""Steps for which a random action is held, so that the pusher travels and hits the block."""


def stepper(env: Any) -> Callable[[], None]:
    """A function that takes one step under random actions, and resets a single env that ends."""
    env.reset(seed=0)
    env.action_space.seed(0)
    samples = [env.action_space.sample() for _ in range(61)]
    actions = itertools.cycle([action for action in samples for _ in range(HOLD)])
    single = isinstance(env, gym.Env)

    def step() -> None:
        _, _, terminated, truncated, _ = env.step(next(actions))
        if single and (terminated or truncated):
            env.reset()

    if not single:
        # Late steps cost more, with the block against a wall. Spread the envs over all ages, so
        # that the cost does not depend on when it is measured.
        limit = env.spec.max_episode_steps
        for age in range(limit):
            step()
            env.reset(
                options={"reset_mask": np.arange(env.num_envs) * limit // env.num_envs == age}
            )
    return step


def rate(call: Callable[[], object], seconds: float) -> float:
    """Calls a second, over `seconds`."""
    started, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < seconds or not calls:
        call()
        calls += 1
    return calls / elapsed


def serve_peer() -> None:
    """Answer each line of input, [observation type, seconds], with gym-pusht's steps a second."""
    size: dict[str, Any] = {"observation_width": 224, "observation_height": 224}
    steps = {
        kind: stepper(gym.make("gym_pusht:gym_pusht/PushT-v0", obs_type=kind, **size))
        for kind in ("state", "pixels")
    }
    for line in sys.stdin:
        kind, seconds = json.loads(line)
        print(rate(steps[kind], seconds), flush=True)


if __name__ == "__main__":
    serve_peer()
