"""The two rooms, whose door may be fixed or random."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor

from wm_bench.pixels import recipes
from wm_bench.worlds.scenes.drawn import DrawnWorld
from wm_bench.worlds.scenes.goals import SceneTasks
from wm_envs import checks
from wm_envs.rooms import SCENE, physics
from wm_envs.rooms.tasks import play_with_random_door


class RoomsTasks(SceneTasks):
    rule = "A task is solved if the agent comes within 16 px of the goal within 50 steps."
    subsets = {"door": "the goal is in the other room"}

    def belonging(self, starts: np.ndarray, goals: np.ndarray) -> dict[str, np.ndarray]:
        return {"door": (starts[:, 0] < physics.WALL) != (goals[:, 0] < physics.WALL)}

    def simulate(self, states: np.ndarray, actions: np.ndarray) -> None:
        physics.step(np.ones(len(states), bool), actions, states)

    def miss(self, states: Tensor, goals: Tensor) -> Tensor:
        return (states - goals).square().sum(-1)


class Rooms(DrawnWorld):
    name, title, env, scene = "rooms", "the two rooms", "NuisanceRoomsGoal-v0", SCENE
    recipes, tasks = recipes.rooms(), RoomsTasks(env, scene)

    def values(self, states: np.ndarray) -> dict[str, np.ndarray]:
        return {"agent_x": states[..., :1], "agent_y": states[..., 1:2]}

    def with_options(self, options: Mapping[str, Any]) -> DrawnWorld:
        checks.keywords(options, ["door"])
        door = checks.choice("door", options["door"], ("fixed", "random"))
        return RandomDoor() if door == "random" else WORLD


class RandomDoor(Rooms):
    """Named apart, so that its rows and checkpoints are not taken for the fixed door's."""

    name, env = "rooms door=random", f"{Rooms.env} door=random"
    title, is_ours = "the two rooms with a random door", False
    scene = replace(SCENE, play=play_with_random_door)
    tasks = RoomsTasks(Rooms.env, scene, door="random")

    def values(self, states: np.ndarray) -> dict[str, np.ndarray]:
        return super().values(states) | {"door": states[..., 2:3]}


WORLD = Rooms()
