"""Goal tasks in someone else's env."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from wm_envs import nuisance
from wm_envs.core import streams
from wm_envs.core.world import ONLY
from wm_envs.frame import inner_side
from wm_envs.nuisance.course import GOAL_STEPS, STREAM, VALUES, GoalCourse
from wm_envs.replay import contexts, tasks
from wm_envs.replay.pictures import gap
from wm_envs.replay.tasks import Task
from wm_envs.replay.view import View

RULE_SIDE = 64
"""Of the pictures that a user's rule gets if there is no state, whatever an agent sees."""

Rule = Callable[[np.ndarray, np.ndarray], bool]
"""From the true state and the goal's, whether the goal is reached."""


class ReplayGoal(gym.Env):
    """Gives any env goal images, and the border and the nuisances of our own scenes.

    `reset` plays random actions from a seed several times, takes as the goal the end that chance
    is least likely to reach, and goes back to that seed's start. An episode ends with reward 1 at
    the goal, or is cut off after twice `goal_steps`, or when the env's own episode ends.

    Args:
        view: of an env that replays.
        size: the side of the frames, a multiple of 18. Pictures are stretched to fit.
        goal_steps: how many random actions lead to a goal.
        rule: by default the goal is reached when the picture looks like the goal's. If the env
            has no true state, a rule gets its pictures, as floats (64, 64, 3).
        goal_colour: as in our own goal envs.
        keywords: those of `nuisance.of`.
    """

    def __init__(
        self,
        view: View,
        size: int = 36,
        goal_steps: int = GOAL_STEPS,
        rule: Rule | None = None,
        goal_colour: str | None = None,
        **keywords: Any,
    ) -> None:
        self.view, self.goal_steps, self.rule = view, goal_steps, rule
        self.course = GoalCourse(nuisance.of(**keywords), goal_colour, goal_steps)
        self.side, self.compositor = inner_side(size), view.compositor(size, self.course.nuisance)
        self.action_space = view.env.action_space
        self.observation_space = spaces.Dict(
            {name: spaces.Box(0, 255, (size, size, 3), np.uint8) for name in ("goal", "pixels")}
        )
        self._state = self.course.blank(1)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        super().reset(seed=seed)
        self.begin(self.draw(self.np_random))
        return self.observe(), self._info()

    def step(self, action: Any) -> tuple[dict[str, np.ndarray], float, bool, bool, dict[str, Any]]:
        self.advance(action)
        cut_off = self.over and not self.solved
        return self.observe(), float(self.solved), self.solved, cut_off, self._info()

    def close(self) -> None:
        contexts.free(self.view.env)
        self.view.env.close()

    def draw(self, generator: np.random.Generator) -> Task:
        return tasks.draw(self.view, self.goal_steps, self._tolerance, generator, self._is_done)

    def check_gives_tasks(self) -> None:
        """Far sooner than the first `draw`, as chance is not tried."""
        near = tasks.usual_tolerance(self.view, self.goal_steps)
        tasks.draw(self.view, self.goal_steps, near, np.random.default_rng(0), self._is_done, ())

    def begin(self, task: Task) -> None:
        """`reset` to that task, without an observation."""
        self._aim(task)
        self.steps, self.solved, self.over = 0, False, False
        self._state[STREAM] = streams.from_seeds([task.seed], streams.Purpose.NUISANCE)
        self.course.restart(ONLY, self._state)

    def advance(self, action: Any) -> None:
        """`step` without an observation."""
        self.view.step(action)
        self.course.step(ONLY, self._state)
        self.steps += 1
        self.solved = self._reached()
        self.over = self.solved or self.view.over or self.steps >= 2 * self.goal_steps

    def observe(self) -> dict[str, np.ndarray]:
        return {
            "goal": self.compositor(self._goal_picture, self._state[self.course.in_goal]),
            "pixels": self.compositor(self.view.picture(self.side), self._state[VALUES]),
        }

    @cached_property
    def _tolerance(self) -> np.ndarray:
        """One for all of the env's tasks."""
        near = tasks.usual_tolerance(self.view, self.goal_steps)
        halved = not self.rule and tasks.too_easy(self.view, self.goal_steps, near, self._is_done)
        return near / 2 if halved else near

    def _aim(self, task: Task) -> None:
        view = self.view
        tasks.follow(view, task.seed, task.way)
        self._task, self._goal, self._goal_state = task, self._judged(), view.state()
        self._goal_picture = view.picture(self.side)
        view.reset(task.seed)

    def _is_done(self, task: Task) -> bool:
        self._aim(task)
        return self.view.over or self._reached()

    def _judged(self) -> np.ndarray:
        if not self.rule:
            return tasks.look(self.view)
        state = self.view.state()
        return self.view.picture(RULE_SIDE).astype(np.float64) if state is None else state

    def _reached(self) -> bool:
        if not self.rule:
            return bool(gap(self._judged(), self._goal, self._task.tolerance) <= 1)
        if np.size(reached := self.rule(self._judged(), self._goal)) != 1 or reached is None:
            raise ValueError(f"the rule must give one True or False, but gave {reached!r}")
        return bool(reached)

    def _info(self) -> dict[str, Any]:
        if self._goal_state is None:
            return {"is_success": self.solved}
        states = {"state": self.view.state(), "goal_state": self._goal_state.copy()}
        return {"is_success": self.solved} | states
