"""`GymWorld`: someone's env as a source of episodes, with goal tasks."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import torch
from gymnasium import spaces

from wm_agents.actions import Actions, BoxActions, DiscreteActions
from wm_bench.given import digests, user_data
from wm_bench.pixels import recipes
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.nuisances import Keywords
from wm_bench.pixels.source import Scenes
from wm_bench.pixels.tasks import World
from wm_bench.pixels.windows import Episodes
from wm_bench.worlds.gym import makers, moments, played, stored
from wm_bench.worlds.gym.goals import ReplayTasks
from wm_bench.worlds.gym.held import HeldEnv
from wm_bench.worlds.logs.pool import Pool, fitting
from wm_envs import checks, user_code
from wm_envs.nuisance import Nuisance
from wm_envs.nuisance.course import GOAL_STEPS
from wm_envs.replay.goal import ReplayGoal, Rule
from wm_envs.replay.liveness import check_lively
from wm_envs.replay.random_actions import bounds
from wm_envs.replay.repeats import check_replays
from wm_envs.replay.view import View

VERSION = 3
"""Of how episodes and tasks are made and judged. Rows of two versions never share a folder."""


class GymWorld(World):
    """Any Gymnasium env as a world. All that can be checked of it is checked at once.

    Args:
        env: an id, a function that makes the env, or an env that can be pickled.
        policy: gives the training data's actions, from the env's own observation.
        data: a dataset of the env's frames and actions, to train on instead.
        rule: says from the true state and the goal's whether a goal is reached.
        goal_steps: how many random actions lead to a goal. A task may take twice as many.
        name: for the rows; by default the id, or the name of the function or of the env's class.
        options: keywords for `gymnasium.make`, or for the function. They join the rows' name.
        reading: the flags that say how `data` is read, such as `observation` and `action`.
    """

    tasks: ReplayTasks

    def __init__(
        self,
        env: str | Callable[..., gym.Env] | gym.Env,
        policy: played.Policy | str | None = None,
        data: user_data.Given | None = None,
        rule: Rule | str | None = None,
        goal_steps: int = GOAL_STEPS,
        name: str | None = None,
        options: Mapping[str, Any] | None = None,
        **reading: Any,
    ) -> None:
        if policy is not None and data is not None:
            raise ValueError("give --policy or --data, not both")
        options = dict(sorted((options or {}).items()))
        self.held = HeldEnv(makers.maker(env, options))
        self.goal_steps = checks.integer("goal_steps", goal_steps, 1)
        self.policy = None if policy is None else user_code.function(policy, "--policy")
        own_rule = None if rule is None else user_code.function(rule, "--rule")
        self.dataset = user_data.opened(data, **reading)
        self.recipes = recipes.any_env(goal_steps)
        source = "a policy's actions" if self.policy else "random actions"
        source = source if self.dataset is None else f"from {self.dataset.path.name}"
        self.tasks = ReplayTasks(self.held, goal_steps, own_rule, source)
        try:
            self._check()
        except Exception as error:
            if isinstance(error, ValueError) and makers.is_our_refusal(error):
                raise
            others = ", or its policy or rule," if policy or rule else ""
            raise user_code.failure(f"{name or env}{others} does not run", error) from None
        words = [f"{key}={value}" for key, value in options.items()]
        self.title = " ".join([name or makers.name_of(env, self.held.view.env), *words])
        self.env = f"gym:{self.title}" if self.title in makers.OUR_IDS else self.title
        plain = isinstance(env, str) and rule is None and goal_steps == GOAL_STEPS and not options
        self.name = f"gym:{env}" if plain else f"{self.title} (as it was given)"

    def goal_env(self, size: int = 36, **nuisance: Any) -> ReplayGoal:
        """A new Gymnasium env with this world's tasks, in which its agents act."""
        return self.tasks.env(View(self.held.make()), size=size, **nuisance)

    def why_not(self, keywords: Keywords) -> str | None:
        try:
            self.held.view.compositor(recipes.STOCK.data.size, self.nuisance(keywords))
        except ValueError as error:
            return str(error)
        return None

    def version(self) -> str:
        data = None if self.dataset is None else stored.digest(self.dataset)
        code = self.held.make, self.held.view.env, self.policy, self.tasks.own_rule
        return digests.digest(VERSION, *code, data, self.goal_steps, self._behaviour)

    def episodes(
        self, nuisance: Nuisance, settings: DataSettings, seed: int, device: torch.device
    ) -> Episodes:
        with self.held.watched() as view:
            compositor = view.compositor(settings.size, nuisance)
        if self.dataset is not None:
            reader = stored.Reader(self.dataset, self.held.view, self.actions, settings.size)
            rows = fitting(settings, 3 * reader.side**2, self.action_size)
            return Pool(self.dataset, reader, settings, seed, rows, compositor, device)
        films = self.held.once(
            "episodes",
            (settings.episodes, settings.steps, settings.size, settings.block, seed),
            lambda view: played.play(view, self.actions, self.policy, settings, seed),
        )
        return played.Played(films, compositor, settings, seed, device)

    def scenes(self, count: int, seed: int, size: int) -> Scenes:
        return self.held.once(
            f"{count} scenes", (seed, size), lambda view: moments.collect(view, count, seed, size)
        )

    def _check(self) -> None:
        view = self.held.view
        self.actions: Actions = _actions_of(view.env.action_space)
        self.action_size = self.actions.size
        check_replays(view, view, self.goal_steps)
        check_lively(view)
        check_replays(view, View(self.held.make()), self.goal_steps)
        with self.held.watched() as view:
            self.tasks.env(view).check_gives_tasks()
        self._behaviour = played.trace(view, self.goal_steps)
        """Tells apart envs of one class that have other arguments or wrappers."""
        if self.dataset is not None:
            size = self.recipes.laptop.tunings["jepa"].data.size
            stored.Reader(self.dataset, view, self.actions, size).check()
        elif self.policy:
            played.check_policy(view, self.actions, self.policy)
        self.held.keep_spec()


def _actions_of(space: Any) -> Actions:
    if isinstance(space, spaces.Discrete):
        return DiscreteActions(int(space.n), int(space.start))
    low, high = bounds(space)
    return BoxActions(low.tolist(), high.tolist(), space.dtype.name)
