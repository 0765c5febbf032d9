"""Push-T."""

import numpy as np
import torch
from torch import Tensor

from wm_agents.planner import PlannerSettings
from wm_bench.pixels import recipes
from wm_bench.worlds.scenes.drawn import DrawnWorld
from wm_bench.worlds.scenes.goals import Playing, Policy, SceneTasks
from wm_envs.push import SCENE, physics
from wm_envs.push.body import ANGLE, PUSHER_X, PUSHER_Y, X, Y
from wm_envs.push.geometry import CENTRE
from wm_envs.push.tasks import ANGLE_TOLERANCE, POSITION_TOLERANCE


class PushTasks(SceneTasks):
    rule = (
        "A task is solved by LeWorldModel's rule: within 50 steps, pusher and block come within "
        "20 px of the goal, in one norm, and the block's angle within 20°. Walk heads straight for "
        "the pusher's goal, so a model at its level has lost all control of the block."
    )
    floors = ("random", "walk")
    subsets = {"turned": "the block must turn by over 20°"}
    simulated = "body"

    def belonging(self, starts: np.ndarray, goals: np.ndarray) -> dict[str, np.ndarray]:
        return {"turned": np.cos(goals[:, 4] - starts[:, 4]) < np.cos(ANGLE_TOLERANCE)}

    def policy(self, name: str, playing: Playing, settings: PlannerSettings, seed: int) -> Policy:
        return _walk(playing) if name == "walk" else super().policy(name, playing, settings, seed)

    def simulate(self, states: np.ndarray, actions: np.ndarray) -> None:
        physics.step(np.ones(len(states), bool), states, actions, True, True)

    def miss(self, states: Tensor, goals: Tensor) -> Tensor:
        angle = states[..., ANGLE]
        block = [states[..., X] + CENTRE * angle.sin(), states[..., Y] - CENTRE * angle.cos()]
        poses = torch.stack([states[..., PUSHER_X], states[..., PUSHER_Y], *block, angle], dim=-1)
        return (_landmarks(poses) - _landmarks(goals)).square().sum(-1)


class Push(DrawnWorld):
    name, title, env, scene = "push", "Push-T", "NuisancePushGoal-v0", SCENE
    recipes, tasks = recipes.push(), PushTasks(env, scene)
    published = {  # huguesva/jepa-stable-token-failure
        "grey": (85, 88, 87, 83, 69, 57, 87, 86, 75, 73),
        "stable": (1, 0, 0, 3, 1, 3, 1, 1, 1, 0),
        "unpredictable": (63, 77, 74, 64, 69, 69, 63, 51, 74, 73),
    }

    def values(self, states: np.ndarray) -> dict[str, np.ndarray]:
        names, angle = ("pusher_x", "pusher_y", "block_x", "block_y"), states[..., 4]
        positions = {name: states[..., i : i + 1] for i, name in enumerate(names)}
        return positions | {"block_angle": np.stack([np.cos(angle), np.sin(angle)], -1)}


def _walk(playing: Playing) -> Policy:
    """Heads straight for the pusher's place in the goal, whatever the block does.

    It knows the true state. Its pace is the data policy's, at which the goal was made.
    """

    def act(observations: dict[str, np.ndarray]) -> np.ndarray:
        state = playing.env.get_state()
        way = (state["goal"][:, :2] - state["pose"][:, :2]) / physics.RELATIVE_REACH
        length = np.linalg.norm(way, axis=1, keepdims=True)
        return (way * physics.PACE / np.maximum(length, physics.PACE))[None]

    return act


def _landmarks(poses: Tensor) -> Tensor:
    """The positions, and the angle as a point on a circle on which 20° is 20 px."""
    radius, angle = POSITION_TOLERANCE / ANGLE_TOLERANCE, poses[..., 4:]
    return torch.cat([poses[..., :4], radius * angle.cos(), radius * angle.sin()], -1)


WORLD = Push()
