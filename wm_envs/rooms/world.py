"""The dynamics of a batch of rooms."""

from typing import Any

import numpy as np
from gymnasium import spaces

from wm_envs import checks
from wm_envs.rooms import physics, tasks
from wm_envs.rooms.render import Renderer
from wm_envs.scene.scene_world import GoalWorld


class RoomsGoalWorld(GoalWorld):
    """Bring the agent to its place in a goal image. It also takes `GoalWorld`'s keywords.

    Args:
        door: `fixed`, or `random`, which draws the door's place in the wall for each episode.
    """

    renderer_type = Renderer
    pose_size = goal_size = 3
    judged = 2
    option_ranges = (("a position", 0, physics.WIDTH),) * 2

    def __init__(self, count: int, *, door: str = "fixed", **keywords: Any) -> None:
        self.random_door = checks.choice("door", door, ("fixed", "random")) == "random"
        super().__init__(count, spaces.Box(0, physics.WIDTH, (3,)), **keywords)

    def draw_starts(self, which: np.ndarray) -> None:
        state = self.state
        tasks.draw_tasks(which, state["stream"], state["pose"], state["goal"], self.random_door)

    def move(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        physics.step(which, actions, self.state["pose"])
        return np.zeros(len(which)), np.zeros(len(which), bool)

    def reached(self, poses: np.ndarray, goals: np.ndarray) -> np.ndarray:
        way = goals - poses
        return np.hypot(way[:, 0], way[:, 1]) < tasks.TOLERANCE
