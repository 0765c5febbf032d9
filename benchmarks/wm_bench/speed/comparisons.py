"""The rows of the speed table. Each is a ratio of two rates, measured in turns."""

import statistics
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from wm_bench.speed.stepper import ARMS, rate, stepper

ROUNDS = 7
PUSH, REACHER = "wm_envs:NuisancePush-v0", "wm_envs:NuisanceReacher-v0"
MODES = "wm_envs:SpectralModes-v0"

Rate = Callable[[float], float]
"""From a time to spend, to env steps (or frames) a second."""


@dataclass(frozen=True)
class Comparison:
    name: str
    against: str
    ours: float
    theirs: float
    """Both in env steps, or frames, a second: the medians over the rounds."""
    ratio: float
    """The median of the rounds' ratios."""
    target: float


def compare(
    name: str, ours: Rate, against: str, theirs: Rate, target: float, seconds: float
) -> Comparison:
    """Taking turns keeps a machine's changing load out of the ratio. The first round warms up."""
    _, *rounds = [(ours(seconds), theirs(seconds)) for _ in range(1 + ROUNDS)]
    medians = [statistics.median(rates) for rates in zip(*rounds, strict=True)]
    ratio = statistics.median(first / second for first, second in rounds)
    return Comparison(name, against, medians[0], medians[1], ratio, target)


def batched(call: Callable[[], object], count: int) -> Rate:
    """For a call that does `count` steps or frames."""
    return lambda seconds: count * rate(call, seconds)


def steps_of(id: str, count: int, **keywords: Any) -> Rate:
    make = gym.make if count == 1 else partial(gym.make_vec, num_envs=count)
    return batched(stepper(make(id, **keywords)), count)


def _push(count: int, **keywords: Any) -> Rate:
    """With absolute actions, as the peer has."""
    return steps_of(PUSH, count, action_type="absolute", **keywords)


def copies_of(id: str, count: int) -> Rate:
    return batched(gym.make_vec(id, count).reset(seed=0)[0].copy, count)


def measure(peer: Callable[[str, float], float], seconds: float) -> Iterator[Comparison]:
    """`seconds` is the length of one side's turn."""
    yield from _pushing_and_modes(peer, seconds)
    with suppress(ImportError):  # The peers' process has said what is missing.
        arms, arm = (steps_of(REACHER, count, obs_type="state") for count in (ARMS, 1))
        rollout, env = partial(peer, "rollout"), partial(peer, "dm_control")
        yield compare(f"{ARMS:,} arms, state", arms, "mujoco.rollout", rollout, 50, seconds)
        yield compare("1 arm, state", arm, "dm_control", env, 30, seconds)
    frames, copy = steps_of(REACHER, 64), copies_of(REACHER, 64)
    yield compare("64 arms, 252 px", frames, "numpy copying the frames", copy, 0.5, seconds)


def _pushing_and_modes(peer: Callable[[str, float], float], seconds: float) -> Iterator[Comparison]:
    state, pixels = partial(peer, "state"), partial(peer, "pixels")
    many, many_in_two = (_push(1024, obs_type="state", threads=count) for count in (1, 2))
    most, most_in_two = (_push(10_240, obs_type="state", threads=count) for count in (1, 2))
    frames = _push(64)
    copy, modes = copies_of(PUSH, 64), steps_of(MODES, 1024)
    noise = batched(partial(np.random.default_rng(0).standard_normal, (1024, 8)), 1024)
    rows: list[tuple[str, Rate, str, Rate, float]] = [
        ("1 env, state", _push(1, obs_type="state"), "gym-pusht", state, 15),
        ("1 env, 252 px", _push(1), "gym-pusht, 224 px", pixels, 20),
        ("1,024 envs, state", many, "gym-pusht", state, 500),
        ("64 envs, 252 px", frames, "gym-pusht, 224 px", pixels, 30),
        ("64 envs, 252 px", frames, "numpy copying the frames", copy, 0.5),
        ("1,024 modes envs", modes, "numpy drawing the noise", noise, 1 / 3),
        ("10,240 envs, state", most, "1,024 envs", many, 0.9),
        ("1,024 envs, state, 2 threads", many_in_two, "1 thread", many, 1.7),
        ("10,240 envs, state, 2 threads", most_in_two, "1 thread", most, 1.7),
        ("64 envs, 252 px, 2 threads", _push(64, threads=2), "1 thread", frames, 1.7),
    ]
    for row in rows:
        yield compare(*row, seconds)
