"""The dynamics of a batch of rooms."""

from typing import Any

import numpy as np
from gymnasium import spaces

from wm_envs import checks
from wm_envs.core.world import Arrays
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

    def __init__(self, count: int, *, door: str = "fixed", **keywords: Any) -> None:
        self.random_door = checks.choice("door", door, ("fixed", "random")) == "random"
        super().__init__(count, spaces.Box(0, physics.WIDTH, (3,)), **keywords)

    def check_option(self, name: str, value: Any) -> np.ndarray:
        place = checks.array(f"the reset option {name!r}", value, (2,))
        for position in place.tolist():
            checks.number(f"a position in the reset option {name!r}", position, 0, physics.WIDTH)
        return place

    def begin(self, which: np.ndarray, options: Arrays) -> None:
        state = self.state
        tasks.draw_tasks(which, state["stream"], state["pose"], state["goal"], self.random_door)
        self.place(which, options)

    def move(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        physics.step(which, actions, self.state["pose"])
        return np.zeros(len(which)), np.zeros(len(which), bool)

    def numbers(self, poses: np.ndarray) -> np.ndarray:
        return poses.astype(np.float32)

    def reached(self, poses: np.ndarray, goals: np.ndarray) -> np.ndarray:
        way = goals - poses
        return np.hypot(way[:, 0], way[:, 1]) < tasks.TOLERANCE
