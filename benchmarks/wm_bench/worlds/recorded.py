"""What a run's folder records of a user's world, which is enough for its report."""

from collections.abc import Mapping
from typing import Any, NoReturn

from wm_bench import worlds
from wm_bench.pixels import recipes
from wm_bench.pixels.tasks import Tasks, World
from wm_envs import checks
from wm_envs.nuisance.course import GOAL_STEPS


def world_of(env: str, facts: Mapping[str, Any] | None) -> World:
    """By a row's column `env`, and `World.facts` if it is not ours."""
    if facts is not None:
        return _Recorded(env, facts)
    ours = {world.env: world for world in worlds.WORLDS.values()}
    return ours[checks.choice("env", env, ours)]


class _Recorded(World, Tasks):
    def __init__(self, env: str, facts: Mapping[str, Any]) -> None:
        self.name, self.env, self.title, self.tasks = env, env, facts["title"], self
        self.rule, self.floors, self.subsets = facts["rule"], (*facts["floors"],), facts["subsets"]
        self.recipes = recipes.any_env(GOAL_STEPS)

    def _lacks_code(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError(f"a run's folder does not hold the code of {self.title}")

    episodes = scenes = attempt = reference = _lacks_code
