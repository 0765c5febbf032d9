"""`wm_bench.evaluate`"""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wm_agents.agent import Agent
from wm_bench.cell import MAX_SEED
from wm_bench.given.signals import guarded
from wm_bench.measures import evaluation, floors
from wm_bench.pixels import footprint
from wm_bench.pixels.setups import Setup
from wm_bench.pixels.tasks import Keywords
from wm_bench.runs import limits
from wm_bench.worlds import user_worlds
from wm_bench.worlds.saved import from_log, load, world_of
from wm_bench.worlds.scenes.drawn import DrawnWorld
from wm_envs import checks


@guarded()
def evaluate(
    agent: Agent | Path | str,
    world: user_worlds.Given | None = None,
    patch: Keywords | None = None,
    seed: int | None = None,
    tasks: int | None = None,
    rule: Callable[[Any, Any], bool] | str | None = None,
    world_option: user_worlds.Options | None = None,
) -> dict[str, float]:
    """An agent's success and probes, and as `floor_NAME` the success of each floor.

    What is not given is as it was for the agent's own cell, whose rows it then repeats.
    `patch` is the env's keywords for the patch, such as {"nuisance": "stable"}.
    """
    agent = agent if isinstance(agent, Agent) else load(agent)
    origin = agent.origin
    if agent.sees_vectors:
        raise ValueError(
            f"{from_log(origin)}. It sees vectors, and a world's tasks are frames: call its act "
            'in your own env, with {"observation": …, "goal": …}'
        )
    place = world_of(origin, world, rule, world_option)
    if "data" in origin and not evaluation.fits(agent, place):
        raise ValueError(
            f"{from_log(origin)}, and its actions are not those of {place.title}. To score it in "
            "the env that the log is from, name that env as --world when you train"
        )
    keywords = dict(origin.get("patch", {}) if patch is None else patch)
    if "door" in keywords and isinstance(place, DrawnWorld):  # The agents of `cures` record it so.
        place = place.with_options({"door": keywords.pop("door")})
    seed = checks.integer("seed", origin.get("seed", 0) if seed is None else seed, 0, MAX_SEED)
    tasks = checks.integer("tasks", origin.get("tasks", Setup.tasks) if tasks is None else tasks, 1)
    limits.check("tasks", tasks)
    scenes = origin.get("probe_scenes", Setup.probe_scenes)
    footprint.check_tests(agent.planner, tasks, agent.size, scenes)
    metrics = evaluation.evaluate(agent, place, keywords, seed, tasks, scenes).metrics
    levels = {
        name: float(place.tasks.reference(name, seed, tasks, agent.planner).solved.mean())
        for name in place.tasks.floors
    }
    if warning := floors.warning(levels, place.title):
        warnings.warn(warning, stacklevel=2)
    return metrics | {f"floor_{name}": level for name, level in levels.items()}
