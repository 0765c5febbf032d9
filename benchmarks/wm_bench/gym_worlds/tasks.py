"""A seed's goal tasks in someone's env, one after another, so that one copy of it is enough."""

import numpy as np
from gymnasium import spaces

from wm_agents.agent import Agent
from wm_bench.pixels import evidence
from wm_bench.pixels.tasks import TASKS_PER_SEED
from wm_bench.pixels.world import Attempts
from wm_envs.replay.goal import ReplayGoal
from wm_envs.replay.random_actions import HOLD, random_actions

HOLDS = {"random": 1, "held-random": HOLD}
"""For each floor, the mean number of steps for which it holds an action."""


def attempt(env: ReplayGoal, agent: Agent, seed: int, count: int) -> Attempts:
    """The env is drawn only when the agent plans."""
    solved, starts, plans = np.zeros(count, bool), [], []
    discrete = isinstance(env.action_space, spaces.Discrete)
    for task in range(count):
        seen = env.reset(seed=seed * TASKS_PER_SEED + task)[0]
        film, steps = [seen["goal"], seen["pixels"]], [0]
        agent.reset(seed)
        while not env.over:
            for action in agent.plan({name: own[None] for name, own in seen.items()})[:, 0]:
                env.advance(action.item() if discrete else action)
                if env.over:
                    break
            film.append((seen := env.observe())["pixels"])
            steps.append(env.steps)
        solved[task] = env.solved
        starts.append(film[1])
        if task < evidence.PLANS:
            frames = evidence.packed(np.stack(film))
            plans.append({"solved": env.solved, "frames": frames, "steps": steps})
    return Attempts(solved, {}, np.stack(starts[: evidence.SCENES]), plans)


def floor(env: ReplayGoal, name: str, seed: int, count: int) -> Attempts:
    solved = np.zeros(count, bool)
    for task in range(count):
        env.np_random = np.random.default_rng(seed * TASKS_PER_SEED + task)  # As `reset` makes it.
        env.begin(pictured=False)
        actions = random_actions(
            env.action_space, np.random.default_rng([seed, task, 1]), HOLDS[name]
        )
        while not env.over:
            env.advance(next(actions))
        solved[task] = env.solved
    return Attempts(solved)
