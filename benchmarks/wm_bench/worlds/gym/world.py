"""`GymWorld`"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import gymnasium as gym
import torch
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec, load_env_creator

from wm_agents.actions import Actions, BoxActions, DiscreteActions
from wm_agents.agent import Agent
from wm_agents.device import CPU
from wm_agents.planner import PlannerSettings
from wm_bench.given import digests, user_code, user_data
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.settings import Law
from wm_bench.pixels.world import Attempts, PixelWorld, Scenes
from wm_bench.worlds.gym import episodes, makers, presets, scenes, tasks
from wm_envs import checks
from wm_envs.datasets.choice import Names
from wm_envs.nuisance import Patch
from wm_envs.replay.goal import GOAL_STEPS, ReplayGoal, Rule
from wm_envs.replay.liveness import check_lively
from wm_envs.replay.random_actions import bounds
from wm_envs.replay.repeats import check_replays
from wm_envs.replay.tasks import HOLDS, WAYS, Task
from wm_envs.replay.view import View

VERSION = 2
"""Of how episodes and tasks are made and judged. Rows of two versions never share a folder."""


class GymWorld(PixelWorld):
    """Any Gymnasium env as a world. All that can be checked of it is checked at once.

    Args:
        env: an id, a function that makes the env, or an env that can be pickled.
        policy: gives the training data's actions, from the env's own observation.
        data: a dataset of the env's frames and actions, to train on instead.
        rule: says from the true state and the goal's whether a goal is reached.
        goal_steps: how many random actions lead to a goal. A task may take twice as many.
        name: for the rows; by default the id, or the name of the function or of the env's class.
        observation, action, episode: choose the columns of `data`.
        options: keywords for `gymnasium.make`, or for the function. They join the rows' name.
        reading: the other flags that say how `data` is read.
    """

    floors, demo = (*HOLDS,), presets.DEMO

    def __init__(
        self,
        env: str | Callable[..., gym.Env] | gym.Env,
        policy: episodes.Policy | str | None = None,
        data: user_data.Given | None = None,
        rule: Rule | str | None = None,
        goal_steps: int = GOAL_STEPS,
        name: str | None = None,
        observation: Names = None,
        action: Names = None,
        episode: Names = None,
        options: Mapping[str, Any] | None = None,
        **reading: Any,
    ) -> None:
        if policy is not None and data is not None:
            raise ValueError("give --policy or --data, not both")
        options = dict(sorted((options or {}).items()))
        self.make = makers.maker(env, options)
        self.goal_steps = checks.integer("goal_steps", goal_steps, 1)
        self.policy = None if policy is None else user_code.function(policy, "--policy")
        self.own_rule = None if rule is None else user_code.function(rule, "--rule")
        self.dataset = user_data.opened(
            data, observation=observation, action=action, episode=episode, **reading
        )
        self.setup, self._kept = presets.setup(goal_steps), dict[str, tuple[Any, Any]]()
        self._spec: EnvSpec | None = None
        try:
            self._check()
        except Exception as error:
            if isinstance(error, ValueError) and makers.is_our_refusal(error):
                raise
            others = ", or its policy or rule," * bool(policy or rule)
            raise user_code.failure(f"{name or env}{others} does not run", error) from None
        words = [f"{key}={value}" for key, value in options.items()]
        self.title = " ".join([name or makers.name_of(env, self._view.env), *words])
        self.env = f"gym:{self.title}" if self.title in makers.OUR_IDS else self.title
        plain = isinstance(env, str) and rule is None and goal_steps == GOAL_STEPS and not options
        self.name = f"gym:{env}" if plain else f"{self.title} (as it was given)"
        self.rule = self._in_words()

    def goal_env(self, size: int = 36, **patch: Any) -> ReplayGoal:
        """A new Gymnasium env with this world's tasks, in which its agents act."""
        return self._goals(View(self.make()), size=size, **patch)

    def version(self) -> str:
        stored = None if self.dataset is None else episodes.digest(self.dataset)
        kind = type(self._view.env.unwrapped)
        given = self.make, kind, self.policy, stored, self.own_rule, self.goal_steps
        return digests.digest(VERSION, *given, self._behaviour)

    def data(
        self, patch: Patch, settings: DataSettings, seed: int, device: torch.device = CPU
    ) -> episodes.PictureData:
        def collect() -> list[episodes.Episode]:
            if self.dataset is not None:
                return episodes.read(self.dataset, self._view, self.actions, settings, seed)
            with self._watched() as view:
                return episodes.play(view, self.actions, self.policy, settings, seed)

        key = replace(settings, window=2, batch=1, memory=0), seed
        return episodes.PictureData(self._once("data", key, collect), patch, settings, seed, device)

    def scenes(self, count: int, seed: int, size: int) -> Scenes:
        def collect() -> Scenes:
            with self._watched() as view:
                return scenes.collect(view, count, seed, size)

        return self._once(f"{count} scenes", (seed, size), collect)

    def attempt(self, agent: Agent, law: Law, seed: int, count: int) -> Attempts:
        with self._watched() as view:
            env = self._goals(view, size=agent.size, **law)
            return tasks.attempt(env, agent, seed, self._tasks(env, seed, count))

    def reference(self, name: str, seed: int, count: int, planner: PlannerSettings) -> Attempts:
        def attempt() -> Attempts:
            with self._watched() as view:
                env = self._goals(view)
                return tasks.floor(env, name, seed, self._tasks(env, seed, count))

        return self._once(name, (seed, count), attempt)

    def __getstate__(self) -> dict[str, Any]:
        """A worker makes an env of its own."""
        return {name: own for name, own in vars(self).items() if name != "_view"} | {"_kept": {}}

    @cached_property
    def _view(self) -> View:
        if self._spec:  # A script or a notebook may have registered it, which no worker has run.
            gym.registry.setdefault(self._spec.id, self._spec)
        return View(self.make())

    @contextmanager
    def _watched(self) -> Iterator[View]:
        """Nothing that is drawn counts unless the env still draws rightly afterwards."""
        if self._view.fault():  # Closing another copy may have spoilt this one since its last use.
            first = self._view.first
            del self._view
            self._view.first = first
            self._view.check()
        yield self._view
        self._view.check()

    def _goals(self, view: View, **keywords: Any) -> ReplayGoal:
        return ReplayGoal(view, goal_steps=self.goal_steps, rule=self.own_rule, **keywords)

    def _tasks(self, env: ReplayGoal, seed: int, count: int) -> list[Task]:
        return self._once("tasks", (seed, count), lambda: tasks.draw(env, seed, count))

    def _once(self, what: str, key: Any, make: Callable[[], Any]) -> Any:
        """A seed's cells follow each other, and share what the env is slow to draw."""
        if what not in self._kept or self._kept[what][0] != key:
            self._kept[what] = key, make()
        return self._kept[what][1]

    def _check(self) -> None:
        self.actions: Actions = _actions_of(self._view.env.action_space)
        self.action_size = self.actions.size
        check_replays(self._view, self._view, self.goal_steps)
        check_lively(self._view)
        check_replays(self._view, View(self.make()), self.goal_steps)
        with self._watched() as view:
            self._goals(view).check_gives_tasks()
        self._behaviour = episodes.trace(view, self.goal_steps)
        """Tells apart envs of one class that have other arguments or wrappers."""
        if self.dataset is not None:
            one = replace(self.setup.data, episodes=1)
            episodes.read(self.dataset, view, self.actions, one, 0, judged=False)
        elif self.policy:
            episodes.check_policy(view, self.actions, self.policy)
        if (spec := view.env.unwrapped.spec) and (spec := gym.registry.get(spec.id)):
            entry: Any = spec.entry_point
            entry = load_env_creator(entry) if isinstance(entry, str) else entry
            self._spec = replace(spec, entry_point=entry)

    def _in_words(self) -> str:
        reached = "the frame without its patch looks like the goal's"
        if self.own_rule:
            reached = f"the rule {getattr(self.own_rule, '__name__', 'that was given')} says so"
        source = "a policy's actions" if self.policy else "random actions"
        return (
            f"A goal is where {self.goal_steps} random actions lead from the start. Of {WAYS} such "
            "ends, it is the least like anything that random tries passed through; the floors are "
            f"measured with other draws. A task is solved if, within {2 * self.goal_steps} steps, "
            f"{reached}. Held random keeps each action for five steps on average. The training "
            "data are "
            f"{source if self.dataset is None else 'from ' + self.dataset.path.name}."
        )


def _actions_of(space: Any) -> Actions:
    if isinstance(space, spaces.Discrete):
        return DiscreteActions(int(space.n), int(space.start))
    low, high = bounds(space)
    return BoxActions(low.tolist(), high.tolist(), space.dtype.name)
