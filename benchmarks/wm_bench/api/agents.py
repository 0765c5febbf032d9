"""`wm_bench.load` and `wm_bench.evaluate`"""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from wm_agents.agent import Agent
from wm_agents.checkpoint import NoPlanner
from wm_agents.networks.pixels import PixelNetworks
from wm_agents.objectives import LISTINGS, Objective
from wm_bench import worlds
from wm_bench.given import user_objectives
from wm_bench.given.signals import guarded
from wm_bench.measures import evaluation, floors
from wm_bench.pixels import footprint
from wm_bench.pixels.settings import Law, Setup
from wm_bench.pixels.world import PixelWorld
from wm_bench.runs import limits
from wm_bench.runs.cell import MAX_SEED
from wm_bench.worlds import user_worlds
from wm_envs import checks
from wm_envs.scene import ACTION_SIZE


@guarded()
def load(path: Path | str, objective: user_objectives.Given | None = None) -> Agent:
    """The agent in a checkpoint file. A model of your own needs its class as `objective`.

    A file of format 3 or less holds no planner, and gets that of the default world.
    """
    agent = _agent(path, user_objectives.class_of(objective))
    model: Any = agent.model
    if isinstance(objective, str) and (ours := LISTINGS.get(objective)) and not ours.form_of(model):
        raise ValueError(f"{path} holds our {type(model).__name__}, not {objective}")
    return agent


def _agent(path: Path | str, kind: type[Objective] | None) -> Agent:
    try:
        return Agent.load(path, kind)
    except NoPlanner as error:
        networks, setup = error.model.networks, worlds.find(worlds.DEFAULT).setup
        usual = setup.data.action_size(ACTION_SIZE)
        if not isinstance(networks, PixelNetworks) or networks.action_size != usual:
            raise
        warnings.warn(
            f"{path} holds no planner, so it gets that of stable-token with the plain distance. "
            "Nor does it name its patch and seed: unless told, it is tested under grey at seed 0",
            stacklevel=3,
        )
        return Agent(error.model, setup.planner, len(networks.background), ACTION_SIZE)


@guarded()
def evaluate(
    agent: Agent | Path | str,
    world: user_worlds.Given | None = None,
    patch: Law | None = None,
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
            f"{_from_log(origin)}. It sees vectors, and a world's tasks are frames: call its act "
            'in your own env, with {"observation": …, "goal": …}'
        )
    place = world_of(origin, world, rule, world_option)
    fits = (agent.action_size, agent.actions) == (place.action_size, place.actions)
    if "data" in origin and not fits:
        raise ValueError(
            f"{_from_log(origin)}, and its actions are not those of {place.title}. To score it in "
            "the env that the log is from, name that env as --world when you train"
        )
    law = origin.get("patch", {}) if patch is None else patch
    place = place.under(law)
    seed = checks.integer("seed", origin.get("seed", 0) if seed is None else seed, 0, MAX_SEED)
    tasks = checks.integer("tasks", origin.get("tasks", Setup.tasks) if tasks is None else tasks, 1)
    limits.check("tasks", tasks)
    scenes = origin.get("probe_scenes", Setup.probe_scenes)
    footprint.check_tests(agent.planner, tasks, agent.size, scenes)
    metrics = evaluation.evaluate(agent, place, law, seed, tasks, scenes).metrics
    levels = {
        name: float(place.reference(name, seed, tasks, agent.planner).solved.mean())
        for name in place.floors
    }
    if warning := floors.warning(levels, place.title):
        warnings.warn(warning, stacklevel=2)
    return metrics | {f"floor_{name}": level for name, level in levels.items()}


def world_of(
    origin: Mapping[str, Any],
    given: user_worlds.Given | None,
    rule: Any,
    options: user_worlds.Options | None,
) -> PixelWorld:
    """The one that is given, or else the one in which an agent was trained."""
    if given is None:
        if "data" in origin:
            raise ValueError(
                f"{_from_log(origin)}. Name the world in which to judge it, as --world "
                f"{', '.join(worlds.WORLDS)} or your own env"
            )
        given = origin.get("world") or worlds.DEFAULT
        if not user_worlds.needs_no_code(given):
            raise ValueError(
                f"this agent was trained in a world of your own, {given}: give it as --world, "
                "with any --world-option"
            )
    return user_worlds.find(given, options, rule=rule)


def _from_log(origin: Mapping[str, Any]) -> str:
    return f"this agent was trained on the log {origin.get('data')}, which has no tasks"
