"""Plans a second, beside stable-worldmodel's CEM, and beside one task at a time."""

import io
import sys
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import SimpleNamespace
from typing import Any

import gymnasium as gym
import torch

from wm_agents.agent import Agent
from wm_agents.networks.pixels import PixelNetworks
from wm_agents.objectives.jepa import JEPA
from wm_agents.planner import METHODS
from wm_agents.stable_worldmodel import PAST_ACTIONS, CostModel
from wm_bench.speed.comparisons import Comparison, Rate, batched, compare
from wm_bench.worlds.scenes import push, reacher
from wm_bench.worlds.scenes.drawn import DrawnWorld

TASKS, TARGET = 200, 3
PEER = "stable-worldmodel's CEM"


def measure(seconds: float, count: int = TASKS) -> Iterator[Comparison]:
    """Each method on Push-T, for a batch of tasks and for one."""
    for method in METHODS:
        many, one = (_ours(push.WORLD, tasks, method) for tasks in (count, 1))
        yield compare(f"{method.upper()}, {count} tasks", many, "one task", one, 1, seconds)


def beside_peer(seconds: float, count: int = TASKS) -> Iterator[Comparison]:
    """The peer takes one task at a time by default, and is also timed with all in one batch."""
    if not (solver := _peer()):
        warnings.warn("the plans' rows need `pip install stable-worldmodel==0.1.1`", stacklevel=1)
        return
    for world in (reacher.WORLD, push.WORLD):
        for against, batch in {PEER: 1, f"{PEER}, in one batch": count}.items():
            ours, theirs = _ours(world, count, "cem"), _theirs(solver, world, count, batch)
            yield compare(f"a plan, {world.title}", ours, against, theirs, TARGET, seconds)


def _agent(world: DrawnWorld, method: str) -> Agent:
    """The JEPA and the planner of `stable-token`, untrained. Every plan has the whole horizon."""
    setup = world.recipes.laptop
    size = (tuning := setup.tunings["jepa"]).data.size
    background = torch.from_numpy(world.scene.renderer(size).background)
    networks = PixelNetworks(background, tuning.data.action_size(2), tuning.networks)
    planner = replace(setup.planner_of(), method=method, shrink=False)
    return Agent(JEPA(networks, tuning.losses).eval(), planner, size, 2)


def _ours(world: DrawnWorld, count: int, method: str) -> Rate:
    agent = _agent(world, method)
    observations = world.tasks.begin(count, 0, size=agent.size).observations
    return batched(lambda: agent.plan(observations), count)


def _peer() -> Any:
    """Its solver alone. The package's own start imports torchvision and a database."""
    if not (spec := find_spec("stable_worldmodel")):
        return None
    package = sys.modules.setdefault(spec.name, bare := module_from_spec(spec))
    try:
        return import_module(f"{spec.name}.solver").CEMSolver
    finally:
        if package is bare:
            for name in [name for name in sys.modules if name.split(".")[0] == spec.name]:
                del sys.modules[name]


def _theirs(kind: Any, world: DrawnWorld, count: int, batch: int) -> Rate:
    agent = _agent(world, "cem")
    own = agent.planner
    solver = kind(CostModel(agent), batch, own.samples, own.deviation, own.iterations, own.elites)
    config = SimpleNamespace(horizon=own.horizon, action_block=own.block)
    solver.configure(action_space=gym.spaces.Box(-1, 1, (count, 2)), n_envs=count, config=config)
    observations = world.tasks.begin(count, 0, size=agent.size).observations
    seen = {name: torch.from_numpy(frames)[:, None] for name, frames in observations.items()}
    seen[PAST_ACTIONS] = torch.zeros(count, 1, own.memory * own.block * 2)

    def solve() -> None:
        with redirect_stdout(io.StringIO()):  # It prints its time.
            solver.solve(seen)

    return batched(solve, count)
