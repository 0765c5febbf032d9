"""A saved agent, and the world in which it is judged."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wm_agents.agent import Agent
from wm_agents.checkpoint import NoPlanner
from wm_agents.networks.pixels import PixelNetworks
from wm_agents.objectives import LISTINGS, Objective
from wm_bench import worlds
from wm_bench.given import user_objectives
from wm_bench.given.signals import guarded
from wm_bench.pixels.tasks import World
from wm_bench.worlds import user_worlds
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
        networks, setup = error.model.networks, worlds.find(worlds.DEFAULT).recipes.laptop
        usual = setup.tunings["jepa"].data.action_size(ACTION_SIZE)
        if not isinstance(networks, PixelNetworks) or networks.action_size != usual:
            raise
        warnings.warn(
            f"{path} holds no planner, so it gets that of stable-token with the plain distance. "
            "Nor does it name its patch and seed: unless told, it is tested under grey at seed 0",
            stacklevel=3,
        )
        return Agent(error.model, setup.planner_of(), len(networks.background), ACTION_SIZE)


def world_of(
    origin: Mapping[str, Any],
    given: user_worlds.Given | None,
    rule: Any,
    options: user_worlds.Options | None,
) -> World:
    """The one that is given, or else the one in which an agent was trained."""
    if given is None:
        if "data" in origin:
            raise ValueError(
                f"{from_log(origin)}. Name the world in which to judge it, as --world "
                f"{', '.join(worlds.WORLDS)} or your own env, or audit it on a log, with --data"
            )
        given = origin.get("world") or worlds.DEFAULT
        if (words := given.split())[0] in worlds.WORLDS:  # Such as "rooms door=random".
            given, options = words[0], options or words[1:]
        if not user_worlds.needs_no_code(given):
            raise ValueError(
                f"this agent was trained in a world of your own, {given}: give it as --world, "
                "with any --world-option"
            )
    return user_worlds.find(given, options, rule=rule)


def from_log(origin: Mapping[str, Any]) -> str:
    return f"this agent was trained on the log {origin.get('data')}, which has no tasks"
