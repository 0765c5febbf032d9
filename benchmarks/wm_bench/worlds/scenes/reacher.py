"""The two-link arm."""

import numpy as np
from torch import Tensor

from wm_bench.pixels import recipes
from wm_bench.worlds.scenes.drawn import DrawnWorld
from wm_bench.worlds.scenes.goals import SceneTasks
from wm_envs.reacher import SCENE, physics


class ReacherTasks(SceneTasks):
    rule = (
        "A task is solved by LeWorldModel's rule: within 50 steps, both joints come within "
        "0.05 rad of the goal."
    )

    def simulate(self, states: np.ndarray, actions: np.ndarray) -> None:
        physics.step(np.ones(len(states), bool), actions, states)

    def miss(self, states: Tensor, goals: Tensor) -> Tensor:
        # A drawn goal's shoulder goes on from the start's, and so needs no wrapping.
        return (states[..., :2] - goals[..., :2]).square().sum(-1)


class Reacher(DrawnWorld):
    name, title, env, scene = "reacher", "the arm", "NuisanceReacherGoal-v0", SCENE
    recipes, tasks = recipes.arm(), ReacherTasks(env, scene)
    forecast_developed_under = "light", "faint-light", "floor", "light@0.02", "light@0.1", "light@1"

    def values(self, states: np.ndarray) -> dict[str, np.ndarray]:
        shoulder = np.stack([np.cos(states[..., 0]), np.sin(states[..., 0])], -1)
        return {"shoulder": shoulder, "wrist": states[..., 1:2]}


WORLD = Reacher()
