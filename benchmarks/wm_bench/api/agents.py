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
from wm_bench.pixels.nuisances import Keywords, Knobs, again
from wm_bench.pixels.setups import Setup
from wm_bench.runs import limits
from wm_bench.runs.changes import Assignments, Changes
from wm_bench.worlds import user_worlds
from wm_bench.worlds.saved import from_log, load, world_of
from wm_bench.worlds.scenes.drawn import DrawnWorld
from wm_envs import checks
from wm_envs.nuisance.lookup import Choice


@guarded()
def evaluate(
    agent: Agent | Path | str,
    world: user_worlds.Given | None = None,
    patch: Keywords | None = None,
    seed: int | None = None,
    tasks: int | None = None,
    rule: Callable[[Any, Any], bool] | str | None = None,
    world_option: user_worlds.Options | None = None,
    nuisance: Choice = None,
    set: Assignments | None = None,
) -> dict[str, float]:
    """An agent's success and probes, and as `floor_NAME` the success of each floor.

    What is not given is as it was for the agent's own cell, whose rows it then repeats.
    `nuisance` is as for `train`, and `set` changes its knobs. `patch` is all the env's keywords for
    a nuisance, in place of the agent's own, such as {"nuisance": "stable", "drift": 4}.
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
    if patch is not None and nuisance is not None:
        raise ValueError("give patch or nuisance, not both")
    knobs, trained = Changes.of(set or ()).apply(Knobs()), origin.get("patch", {})
    keywords = again(trained, nuisance, knobs) if patch is None else {**patch, **knobs.knobs()}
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
