"""The sources: our scenes, a Gymnasium env, and a log. The first two have tasks, and are worlds."""

from wm_agents.discovery import discover
from wm_bench.worlds.scenes.drawn import DrawnWorld
from wm_envs import checks

DEFAULT = "push"
WORLDS: dict[str, DrawnWorld] = {
    own.name: own for own in discover(f"{__name__}.scenes", "WORLD").values()
}


def find(name: str) -> DrawnWorld:
    return WORLDS[checks.choice("world", name, WORLDS)]
