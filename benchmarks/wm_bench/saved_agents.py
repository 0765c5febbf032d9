"""An agent from its file, and its score."""

import warnings
from pathlib import Path

from wm_agents.agent import Agent
from wm_agents.checkpoint import NoPlanner
from wm_agents.networks.pixels import PixelNetworks
from wm_agents.objectives import Objective
from wm_bench import worlds
from wm_bench.pixels import evaluation
from wm_bench.pixels.settings import Law, Setup
from wm_bench.runs.cell import MAX_SEED
from wm_envs import checks
from wm_envs.scene import ACTION_SIZE


def load(path: Path | str, objective: type[Objective] | None = None) -> Agent:
    """The agent in a checkpoint file. A model of your own needs its class as `objective`.

    A file of format 3 or less holds no planner, and gets that of the default world.
    """
    try:
        return Agent.load(path, objective)
    except NoPlanner as error:
        networks, setup = error.model.networks, worlds.find(worlds.DEFAULT).setup
        usual = setup.data.action_size(ACTION_SIZE)
        if not isinstance(networks, PixelNetworks) or networks.action_size != usual:
            raise
        warnings.warn(
            f"{path} holds no planner, so it gets that of stable-token with the plain distance. "
            "Nor does it name its patch and seed: unless told, it is tested under grey at seed 0",
            stacklevel=2,
        )
        return Agent(error.model, setup.planner, len(networks.background), ACTION_SIZE)


def evaluate(
    agent: Agent | Path | str,
    world: str | None = None,
    patch: Law | None = None,
    seed: int | None = None,
    tasks: int | None = None,
) -> dict[str, float]:
    """An agent's success and probes, and as `floor_NAME` the success of each floor.

    What is not given is as it was for the agent's own cell, whose rows it then repeats.
    `patch` is the env's keywords for the patch, such as {"nuisance": "stable"}.
    """
    agent = agent if isinstance(agent, Agent) else load(agent)
    origin = agent.origin
    place = worlds.find(world or origin.get("world", worlds.DEFAULT))
    law = origin.get("patch", {}) if patch is None else patch
    seed = checks.integer("seed", origin.get("seed", 0) if seed is None else seed, 0, MAX_SEED)
    tasks = checks.integer("tasks", origin.get("tasks", Setup.tasks) if tasks is None else tasks, 1)
    scenes = origin.get("probe_scenes", Setup.probe_scenes)
    floors = {
        f"floor_{name}": evaluation.reference(name, place, seed, tasks, agent.planner)
        for name in place.floors
    }
    return evaluation.evaluate(agent, place, law, seed, tasks, scenes).metrics | {
        name: outcome.metrics["success"] for name, outcome in floors.items()
    }
