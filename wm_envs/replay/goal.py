"""Goal tasks in someone else's env."""

from collections.abc import Callable
from itertools import islice
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from wm_envs import checks, streams
from wm_envs.nuisance import Patch
from wm_envs.replay.framing import Framing
from wm_envs.replay.random_actions import random_actions
from wm_envs.replay.repeats import check_replays
from wm_envs.replay.view import View
from wm_envs.world import ONLY

GOAL_STEPS = 25
SHARE = 1 / 5
"""Of the start's distance from the goal, within which the goal is reached."""
RULE_SIDE = 64
"""Of the pictures that the rule compares if there is no state, whatever an agent sees."""
TRIES = 100
TASK, DATA, PROBE = range(3)

Rule = Callable[[np.ndarray, np.ndarray], bool]
"""From the true state and the goal's, whether the goal is reached."""


def episode_seed(generator: np.random.Generator, use: int) -> int:
    """For the env's `reset`. No two uses share a seed."""
    return 3 * int(generator.integers(2**29)) + use


class ReplayGoal(gym.Env):
    """Gives any env goal images, and the border and patch of our own scenes.

    `reset` plays random actions from a seed, takes where they end as the goal, and goes back to
    that seed's start. An episode ends with reward 1 at the goal, or is cut off after twice
    `goal_steps`, or when the env's own episode ends.

    Args:
        env: its actions are a Box or Discrete. See `View` for its picture and its true state.
        size: the side of the frames, a multiple of 18. Pictures are stretched to fit.
        goal_steps: how many random actions lead to a goal.
        rule: by default the goal is reached within a fifth of the start's distance from it. If
            the env has no true state, a rule gets its pictures, as floats (64, 64, 3).
        goal_colour: as in our own goal envs.
        check: whether to make sure that the env replays.
        patch: the keywords of `Patch`.
    """

    def __init__(
        self,
        env: gym.Env,
        size: int = 36,
        goal_steps: int = GOAL_STEPS,
        rule: Rule | None = None,
        goal_colour: str | None = None,
        check: bool = True,
        **patch: Any,
    ) -> None:
        self.view, self.patch, self.rule = View(env), Patch(**patch), rule
        self.goal_steps = checks.integer("goal_steps", goal_steps, 1)
        checks.choice("goal_colour", goal_colour, (None, "start", "current", "fresh"))
        usual = "fresh" if self.patch.nuisance == "unpredictable" else "start"
        self.goal_colour, self.framing = goal_colour or usual, Framing(size, self.patch.look)
        if check:
            check_replays(self.view, self.view, self.goal_steps)
        self.action_space = env.action_space
        self.observation_space = spaces.Dict(
            {name: spaces.Box(0, 255, (size, size, 3), np.uint8) for name in ("goal", "pixels")}
        )
        self._colour, self._age = self.patch.blank(1), np.zeros(1, np.int64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        super().reset(seed=seed)
        self.begin()
        return self.observe(), self._info()

    def step(self, action: Any) -> tuple[dict[str, np.ndarray], float, bool, bool, dict[str, Any]]:
        self.advance(action)
        cut_off = self.over and not self.solved
        return self.observe(), float(self.solved), self.solved, cut_off, self._info()

    def close(self) -> None:
        self.view.env.close()

    def begin(self, pictured: bool = True) -> None:
        """A new task from `np_random`, without an observation. `observe` needs it `pictured`."""
        view, generator = self.view, self.np_random
        for _ in range(TRIES):
            view.reset(seed := episode_seed(generator, TASK))
            start = self._truth()
            for action in islice(random_actions(self.action_space, generator), self.goal_steps):
                view.step(action)
                if view.over:
                    break
            self._goal = self._truth()
            self._reach = SHARE * np.linalg.norm(start - self._goal)
            if not self._reached(start):
                break
        else:
            raise ValueError(
                f"{view.env.unwrapped} gives no task: in {TRIES} episodes of {self.goal_steps} "
                "random actions, the start always counted as the goal"
            )
        if pictured:
            self._goal_picture = view.picture(self.framing.side)
        view.reset(seed)
        self.steps, self.solved, self.over = 0, False, False
        self._stream = streams.from_seeds([seed], streams.Purpose.PATCH)
        self._age[0] = 0
        self.patch.draw(ONLY, self._stream, self._colour)
        self._goal_colour = self._colour.copy()
        if self.goal_colour == "fresh":
            self.patch.draw(ONLY, self._stream, self._goal_colour)

    def advance(self, action: Any) -> None:
        """`step` without an observation, which may cost far more than the step."""
        self.view.step(action)
        self.patch.advance(ONLY, self._stream, self._colour, self._age)
        self.steps += 1
        self.solved = self._reached(self._truth())
        self.over = self.solved or self.view.over or self.steps >= 2 * self.goal_steps

    def observe(self) -> dict[str, np.ndarray]:
        goal_colour = self._colour if self.goal_colour == "current" else self._goal_colour
        return {
            "goal": self.framing(self._goal_picture, goal_colour),
            "pixels": self.framing(self.view.picture(self.framing.side), self._colour),
        }

    def _truth(self) -> np.ndarray:
        state = self.view.state()
        return self.view.picture(RULE_SIDE).astype(np.float64) if state is None else state

    def _reached(self, truth: np.ndarray) -> bool:
        if self.rule:
            if np.size(reached := self.rule(truth, self._goal)) != 1 or reached is None:
                raise ValueError(f"the rule must give one True or False, but gave {reached!r}")
            return bool(reached)
        return bool(np.linalg.norm(truth - self._goal) <= self._reach)

    def _info(self) -> dict[str, Any]:
        state = self.view.state()
        known = {} if state is None else {"state": state, "goal_state": self._goal.copy()}
        return {"is_success": self.solved} | known
