"""Times an env's steps. It imports nothing of ours, so that the peers' Python can run it too."""

import itertools
import json
import sys
import time
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import gymnasium as gym
import numpy as np

HOLD = 5
"""Steps for which a random action is held, so that the pusher travels and hits the block."""
SAMPLES = 61
"""So many actions are drawn beforehand, and taken round and round."""
ARMS = 1024
SUBSTEPS = 2
"""The physics steps in one env step of the arm."""


def stepper(env: Any) -> Callable[[], None]:
    """A function that takes one step under random actions, and resets a single env that ends."""
    env.reset(seed=0)
    env.action_space.seed(0)
    samples = [env.action_space.sample() for _ in range(SAMPLES)]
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


def _dm_control() -> Any:
    options = {"n_sub_steps": SUBSTEPS}
    return import_module("dm_control.suite").load("reacher", "easy", {"random": 0}, options)


def _dm_control_stepper() -> Callable[[], object]:
    """Its env resets itself in the step after an episode's last."""
    env, samples = _dm_control(), np.random.default_rng(0).uniform(-1, 1, (SAMPLES, 2))
    actions = itertools.cycle(list(samples.repeat(HOLD, axis=0)))
    return lambda: env.step(next(actions))


def _rollout_stepper() -> Callable[[], object]:
    """One call takes all the arms through one held action, on one thread."""
    env, random = _dm_control(), np.random.default_rng(0)
    rollout = import_module("mujoco.rollout").rollout
    env.reset()
    model, data = env.physics.model.ptr, env.physics.data.ptr
    states = np.zeros((ARMS, 5))  # The time, the two angles and their velocities.
    states[:, 1:3] = random.uniform(-1, 1, (ARMS, 2)) * np.radians([180, 160])
    samples = random.uniform(-1, 1, (SAMPLES, ARMS, 1, 2))
    actions = itertools.cycle(samples.repeat(HOLD * SUBSTEPS, axis=2))

    def step() -> None:
        states[:] = rollout(model, data, states, next(actions))[0][:, -1]

    return step


@cache
def _peer(kind: str) -> tuple[Callable[[], object], int]:
    """A function to time, and the env steps that it takes."""
    if kind == "rollout":
        return _rollout_stepper(), ARMS * HOLD
    if kind == "dm_control":
        return _dm_control_stepper(), 1
    size: dict[str, Any] = {"observation_width": 224, "observation_height": 224}
    return stepper(gym.make("gym_pusht:gym_pusht/PushT-v0", obs_type=kind, **size)), 1


def serve_peers() -> None:
    """Answer each line of input, [kind, seconds], with that peer's env steps a second.

    The kinds are gym-pusht's `state` and `pixels`, and the arm's `dm_control` and `rollout`. The
    answer is null for a peer that is not installed.
    """
    for line in sys.stdin:
        kind, seconds = json.loads(line)
        try:
            call, count = _peer(kind)
        except ImportError as error:
            print(f"the peer {kind!r} cannot be imported: {error}", file=sys.stderr)
            print("null", flush=True)
        else:
            print(count * rate(call, seconds), flush=True)


if __name__ == "__main__":
    serve_peers()
