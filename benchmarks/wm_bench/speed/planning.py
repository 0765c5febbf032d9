"""Plans a second, for many tasks as one batch and for one task at a time."""

from collections.abc import Iterator
from dataclasses import replace

import torch

from wm_agents.agent import Agent
from wm_agents.networks.pixels import PixelNetworks
from wm_agents.objectives.jepa import JEPA
from wm_agents.planner import METHODS
from wm_bench.speed.comparisons import Comparison, Rate, batched, compare
from wm_bench.worlds.push import WORLD
from wm_envs.push import Renderer

TASKS = 200


def measure(seconds: float, count: int = TASKS) -> Iterator[Comparison]:
    """With the JEPA and the planner of `stable-token` on Push-T, untrained and on the CPU."""
    settings = WORLD.setup
    tuning, size = settings.tunings["jepa"], settings.data.size
    background = torch.from_numpy(Renderer(size).background)
    networks = PixelNetworks(background, settings.data.action_size(2), tuning.networks)
    model = JEPA(networks, tuning.losses).eval()

    def plans(method: str, count: int) -> Rate:
        tasks = WORLD.tasks(count, 0, size=size)
        # So that every plan has the whole horizon.
        planner = replace(settings.planner, method=method, shrink=False)
        agent = Agent(model, planner, size, 2)
        return batched(lambda: agent.plan(tasks.observations), count)

    for method in METHODS:
        name = f"{method.upper()}, {count} tasks"
        yield compare(name, plans(method, count), "one task", plans(method, 1), 1, seconds)
