"""Prints the success of agents that were trained on a log of vectors, beside the floors.

python benchmarks/scripts/vector_logs.py ENV [--objectives NAME ...]

The log is a D4RL npz of random actions in a Gymnasium env. Its actions and columns are in odd
units, in which the agent also acts. A goal is where 25 random actions lead, and must be reached
to within a twentieth of the start's distance, as random actions often pass within a fifth.
"""

import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import gymnasium as gym
import numpy as np
import tyro

import wm_bench
from wm_agents.theory import OBJECTIVE_NAMES
from wm_envs.nuisance.course import GOAL_STEPS
from wm_envs.replay.random_actions import random_actions

EPISODES, STEPS, TASKS = 500, 60, 200
Policy = Callable[[np.ndarray, np.ndarray], Any]
"""From observations and goals to actions, all in the env's units."""


def held_random(envs: gym.vector.VectorEnv, seed: int) -> Policy:
    generator = np.random.default_rng(seed)
    sources = [random_actions(envs.single_action_space, generator) for _ in range(envs.num_envs)]
    return lambda seen, goals: np.array([next(source) for source in sources])


def played(envs: gym.vector.VectorEnv, seed: int, policy: Policy, goals: Any = None) -> Any:
    """Each step's observations, actions and the observations that follow, without end."""
    seen = envs.reset(seed=seed)[0]
    while True:
        following = envs.step(actions := policy(seen, goals))[0]
        yield seen, actions, following
        seen = following


def success(envs: gym.vector.VectorEnv, seed: int, policy: Policy) -> float:
    way = [*islice(played(envs, seed, held_random(envs, seed)), GOAL_STEPS)]
    starts, goals = way[0][0], way[-1][2]
    path = np.array([step[2] for step in islice(played(envs, seed, policy, goals), 2 * GOAL_STEPS)])
    nearest = np.linalg.norm(path - goals, axis=-1).min(0)
    return float((nearest < np.linalg.norm(starts - goals, axis=-1) / 20).mean())


def main(
    env: str,
    /,
    objectives: tuple[str, ...] = OBJECTIVE_NAMES,
    form: Literal["simplified", "full"] = "simplified",
    preset: str = "laptop",
    seed: int = 0,
    scale: float = 256,
    set: tuple[str, ...] = (),
) -> None:
    """`scale` multiplies continuous actions, and its powers the observed columns."""
    logged, tested = (gym.make_vec(env, n, "sync") for n in (EPISODES, TASKS))
    first, space = 1_000 * seed, logged.single_action_space
    factor, shift = (scale, 2 * scale) if isinstance(space, gym.spaces.Box) else (1, 0)
    steps = islice(played(logged, first, held_random(logged, first)), STEPS)
    seen, actions, _ = (np.concatenate(np.stack(own, 1)) for own in zip(*steps, strict=True))
    units = scale ** (np.arange(seen.shape[1]) % 3 - 1.0)
    tested.action_space.seed(seed)
    floors = {"random": lambda *_: tested.action_space.sample()}
    for name, floor in (floors | {"held-random": held_random(tested, first + 1)}).items():
        print(f"{name:12}{success(tested, first + EPISODES, floor):6.1%}")
    with TemporaryDirectory() as folder:
        ends = np.arange(len(seen)) % STEPS == STEPS - 1
        columns = {"observations": seen * units, "actions": factor * actions + shift}
        np.savez(log := Path(folder, "log.npz"), **columns, timeouts=ends)
        for name in objectives:
            started, out = time.process_time(), Path(folder, name)
            wm_bench.train(
                log,
                out=out,
                objective=name,
                form=form,
                preset=preset,
                seed=seed,
                set=set,
                held_out=0,
            )
            seconds, agent = time.process_time() - started, wm_bench.load(out)

            def policy(seen: np.ndarray, goals: np.ndarray, agent: Any = agent) -> np.ndarray:
                given = agent.act({"observation": seen * units, "goal": goals * units})
                return ((given - shift) / factor).astype(space.dtype)

            solved = success(tested, first + EPISODES, policy)
            print(f"{name:12}{solved:6.1%}  trained in {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
