"""A seed's goal tasks in someone's env, one after another, so that one copy of it is enough."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from wm_agents.agent import Agent
from wm_agents.planner import PlannerSettings
from wm_bench.pixels.nuisances import Keywords
from wm_bench.pixels.tasks import PLANS, STARTS, TASKS_PER_SEED, Attempts, Tasks, packed
from wm_bench.worlds.gym.held import HeldEnv
from wm_envs.replay.goal import ReplayGoal, Rule
from wm_envs.replay.random_actions import random_actions
from wm_envs.replay.tasks import HOLDS, WAYS, Task
from wm_envs.replay.view import View


class ReplayTasks(Tasks):
    floors = (*HOLDS,)

    def __init__(self, held: HeldEnv, goal_steps: int, rule: Rule | None, data: str) -> None:
        """`data` says what the training data are."""
        self.held, self.goal_steps, self.own_rule = held, goal_steps, rule
        reached = "the frame without its patch looks like the goal's"
        if rule:
            reached = f"the rule {getattr(rule, '__name__', 'that was given')} says so"
        self.rule = (
            f"A goal is where {goal_steps} random actions lead from the start. Of {WAYS} such "
            "ends, it is the least like anything that random tries passed through; the floors are "
            f"measured with other draws. A task is solved if, within {2 * goal_steps} steps, "
            f"{reached}. Held random keeps each action for five steps on average. The training "
            f"data are {data}."
        )

    def env(self, view: View, **keywords: Any) -> ReplayGoal:
        return ReplayGoal(view, goal_steps=self.goal_steps, rule=self.own_rule, **keywords)

    def drawn(self, seed: int, count: int) -> list[Task]:
        """Those that `reset` gives."""

        def draw(view: View) -> list[Task]:
            env, first = self.env(view), seed * TASKS_PER_SEED
            return [env.draw(np.random.default_rng(first + task)) for task in range(count)]

        return self.held.once("tasks", (seed, count), draw)

    def attempt(self, agent: Agent, keywords: Keywords, seed: int, count: int) -> Attempts:
        tasks = self.drawn(seed, count)
        with self.held.watched() as view:
            return _attempt(self.env(view, size=agent.size, **keywords), agent, seed, tasks)

    def reference(self, name: str, seed: int, count: int, planner: PlannerSettings) -> Attempts:
        tasks = self.drawn(seed, count)
        return self.held.once(
            name, (seed, count), lambda view: _floor(self.env(view), name, seed, tasks)
        )


def _attempt(env: ReplayGoal, agent: Agent, seed: int, tasks: Sequence[Task]) -> Attempts:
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
        if number < PLANS:
            frames = packed(np.stack(film))
            plans.append({"solved": env.solved, "frames": frames, "steps": steps})
    return Attempts(solved, {}, np.stack(starts[:STARTS]), plans)


def _floor(env: ReplayGoal, name: str, seed: int, tasks: Sequence[Task]) -> Attempts:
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
