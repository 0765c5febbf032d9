"""The two rooms, with the arm's stock networks. A plan is longer, to pass the door."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor, nn

from wm_agents.planner import PlannerSettings
from wm_bench.pixels.drawn import DrawnWorld
from wm_bench.pixels.presets import brisk, stock
from wm_bench.pixels.settings import Law
from wm_bench.pixels.tasks import GoalTasks
from wm_envs import checks
from wm_envs.patch_look import Look
from wm_envs.rooms import SCENE, physics
from wm_envs.rooms.tasks import play_with_random_door
from wm_envs.rooms.torch_render import TorchRenderer


class Rooms(DrawnWorld):
    name, title, env, scene = "rooms", "the two rooms", "NuisanceRoomsGoal-v0", SCENE
    rule = "A task is solved if the agent comes within 16 px of the goal within 50 steps."
    parts = {"agent": (0, 1)}
    setup = stock(PlannerSettings(6, 128, 6, 12, 0.7, block=5, shrink=True, shared_noise=0.9))
    gauntlet = brisk(setup.planner)
    subsets = {"door": "the goal is in the other room"}

    conditions = {
        f"door-{name}": {"nuisance": name, "door": "random"} for name in ("grey", "stable")
    }

    def under(self, law: Law) -> "Rooms":
        return _RandomDoor() if law.get("door") == "random" else self

    def values(self, states: np.ndarray) -> dict[str, np.ndarray]:
        return {"agent_x": states[..., :1], "agent_y": states[..., 1:2]}

    def belonging(self, starts: np.ndarray, goals: np.ndarray) -> dict[str, np.ndarray]:
        return {"door": (starts[:, 0] < physics.WALL) != (goals[:, 0] < physics.WALL)}

    def device_renderer(self, size: int, look: Look) -> nn.Module:
        return TorchRenderer(size, look)

    def simulate(self, states: np.ndarray, actions: np.ndarray) -> None:
        physics.step(np.ones(len(states), bool), actions, states)

    def miss(self, states: Tensor, goals: Tensor) -> Tensor:
        return (states - goals).square().sum(-1)


class _RandomDoor(Rooms):
    scene = replace(SCENE, play=play_with_random_door)

    def values(self, states: np.ndarray) -> dict[str, np.ndarray]:
        return super().values(states) | {"door": states[..., 2:3]}

    def tasks(self, count: int, seed: int, **keywords: Any) -> GoalTasks:
        return GoalTasks(Rooms.env, count, seed, **keywords | {"door": "random"})


class _AskedDoor(_RandomDoor):
    """Named apart, so that its rows and checkpoints are not taken for the fixed door's."""

    name, env = "rooms door=random", f"{Rooms.env} door=random"
    title = "the two rooms with a random door"


WORLD = Rooms()


def with_options(options: Mapping[str, Any]) -> Rooms:
    checks.keywords([name for name in options if name != "door"], ["door"])
    door = checks.choice("door", options.get("door", "fixed"), ("fixed", "random"))
    return _AskedDoor() if door == "random" else WORLD
