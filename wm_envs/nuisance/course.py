"""A nuisance's values in a batch of running episodes.

They are entries of an env's state, which are named after the first nuisance, the patch's colour.
"""

from copy import deepcopy

import numpy as np

from wm_envs import checks
from wm_envs.core.world import Arrays
from wm_envs.nuisance.base import Nuisance

VALUES, AGES, STREAM, GOAL_VALUES = "colour", "colour_age", "patch_stream", "goal_colour"
GOAL_STEPS = 25
"""A goal is where the data policy gets in this many steps."""


class Course:
    """Keeps the entries of `blank` in a state, which must also have a `STREAM`."""

    def __init__(self, nuisance: Nuisance) -> None:
        self.nuisance, self.changes = nuisance, nuisance.changes

    def blank(self, count: int) -> Arrays:
        return {VALUES: self.nuisance.blank(count), AGES: np.zeros(count, np.int64)}

    def restart(self, which: np.ndarray, state: Arrays) -> None:
        self.nuisance.start_values(which, state[STREAM], state[VALUES])
        state[AGES][which] = 0

    def step(self, which: np.ndarray, state: Arrays) -> None:
        if self.changes:
            self.nuisance.step_values(which, state[STREAM], state[VALUES], state[AGES])

    def take_over(self, old: "Course", state: Arrays) -> Arrays:
        """The state if it can go on from another nuisance's values, or a copy with new ones."""
        if not self.nuisance.continues(old.nuisance):
            state = deepcopy(state) | self.blank(count := len(state[STREAM]))
            self.restart(np.ones(count, bool), state)
        return state


class GoalCourse(Course):
    """Also keeps the values that a goal image shows.

    Args:
        goal_colour: `start` is the episode's first values, `later` those that it will have after
            `steps`, `current` those of the frame beside the goal, and `fresh` new ones. By default
            it is `later`, but for a patch `start`, or `fresh` if that is unpredictable.
    """

    def __init__(
        self, nuisance: Nuisance, goal_colour: str | None, steps: int = GOAL_STEPS
    ) -> None:
        super().__init__(nuisance)
        checks.choice("goal_colour", goal_colour, (None, "start", "later", "current", "fresh"))
        self.goal_colour, self.steps = goal_colour or nuisance.goal_colour, steps
        self.in_goal = VALUES if self.goal_colour == "current" else GOAL_VALUES
        """The entry that a goal image shows."""

    def blank(self, count: int) -> Arrays:
        return super().blank(count) | {GOAL_VALUES: self.nuisance.blank(count)}

    def restart(self, which: np.ndarray, state: Arrays) -> None:
        super().restart(which, state)
        ahead = {name: state[name][which] for name in (VALUES, AGES, STREAM)}
        if self.goal_colour == "later" and self.changes:
            everyone = np.ones(len(ahead[AGES]), bool)
            for _ in range(self.steps):
                self.step(everyone, ahead)
        state[GOAL_VALUES][which] = ahead[VALUES]
        if self.goal_colour == "fresh":
            self.nuisance.start_values(which, state[STREAM], state[GOAL_VALUES])
