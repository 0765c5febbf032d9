"""Our worlds for the pixel experiments. Each is a file with a `WORLD`."""

from collections.abc import Mapping
from typing import Any

from wm_agents.discovery import discover
from wm_bench.pixels.drawn import DrawnWorld
from wm_bench.pixels.world import WorldFacts
from wm_bench.worlds.gym.presets import DEMO, setup
from wm_envs import checks
from wm_envs.replay.goal import GOAL_STEPS

DEFAULT = "push"
WORLDS: dict[str, DrawnWorld] = {
    own.name: own for own in discover(f"{__name__}.scenes", "WORLD").values()
}


def find(name: str) -> DrawnWorld:
    return WORLDS[checks.choice("world", name, WORLDS)]


def is_ours(world: WorldFacts | None) -> bool:
    """An experiment without a world counts too."""
    return world is None or world in WORLDS.values()


def of_env(env: str, facts: Mapping[str, Any] | None = None) -> WorldFacts:
    """By a row's column `env`. A user's world is known by the `facts` that its run recorded."""
    if facts is None:
        by_env = {world.env: world for world in WORLDS.values()}
        return by_env[checks.choice("env", env, by_env)]
    world = WorldFacts()
    world.name, world.env, world.setup, world.demo = env, env, setup(GOAL_STEPS), DEMO
    world.title, world.rule, world.subsets = facts["title"], facts["rule"], facts["subsets"]
    world.floors = (*facts["floors"],)
    return world
