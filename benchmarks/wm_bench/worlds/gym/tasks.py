"""A seed's goal tasks in someone's env, one after another, so that one copy of it is enough."""

from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from wm_agents.agent import Agent
from wm_bench.measures import evidence
from wm_bench.pixels.tasks import TASKS_PER_SEED
from wm_bench.pixels.world import Attempts
from wm_envs.replay.goal import ReplayGoal
from wm_envs.replay.random_actions import random_actions
from wm_envs.replay.tasks import HOLDS, Task


def draw(env: ReplayGoal, seed: int, count: int) -> list[Task]:
    """Those that `reset` gives."""
    return [env.draw(np.random.default_rng(seed * TASKS_PER_SEED + task)) for task in range(count)]


def attempt(env: ReplayGoal, agent: Agent, seed: int, tasks: Sequence[Task]) -> Attempts:
    solved, starts, plans = np.zeros(len(tasks), bool), [], []
    discrete = isinstance(env.action_space, spaces.Discrete)
    for number, task in enumerate(tasks):
        env.begin(task)
        seen = env.observe()
        film, steps = [seen["goal"], seen["pixels"]], [0]
        agent.reset(seed)
        while not env.over:
            for action in agent.plan({name: own[None] for name, own in seen.items()})[:, 0]:
                env.advance(action.item() if discrete else action)
                if env.over:
                    break
            film.append((seen := env.observe())["pixels"])
            steps.append(env.steps)
        solved[number] = env.solved
        starts.append(film[1])
        if number < evidence.PLANS:
            frames = evidence.packed(np.stack(film))
            plans.append({"solved": env.solved, "frames": frames, "steps": steps})
    return Attempts(solved, {}, np.stack(starts[: evidence.SCENES]), plans)


def floor(env: ReplayGoal, name: str, seed: int, tasks: Sequence[Task]) -> Attempts:
    """Its draws are independent of those by which the tasks were chosen."""
    solved = np.zeros(len(tasks), bool)
    for number, task in enumerate(tasks):
        env.begin(task)
        generator = np.random.default_rng([seed, number, 1])
        actions = random_actions(env.action_space, generator, HOLDS[name])
        while not env.over:
            env.advance(next(actions))
        solved[number] = env.solved
    return Attempts(solved)
