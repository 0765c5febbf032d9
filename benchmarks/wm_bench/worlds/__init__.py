"""The worlds of the pixel experiments. Each is a file with a `WORLD`."""

from wm_agents.discovery import discover
from wm_bench.pixels.world import PixelWorld
from wm_envs import checks

DEFAULT = "push"
WORLDS: dict[str, PixelWorld] = {own.name: own for own in discover(__name__, "WORLD").values()}


def find(name: str) -> PixelWorld:
    return WORLDS[checks.choice("world", name, WORLDS)]


def of_env(env: str) -> PixelWorld:
    """By the id in a row's column `env`."""
    by_env = {world.env: world for world in WORLDS.values()}
    return by_env[checks.choice("env", env, by_env)]
