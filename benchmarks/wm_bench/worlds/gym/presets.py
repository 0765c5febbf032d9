"""The one recipe for every env that we have not seen."""

import math
from dataclasses import replace

from wm_agents.planner import PlannerSettings
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.presets import stock
from wm_bench.pixels.settings import Setup

BLOCK = 5
DEMO = {"training": {"steps": 1_500}, "data": {"episodes": 500}}


def setup(goal_steps: int) -> Setup:
    """A plan is as long as the way by which its goal was made."""
    block = min(BLOCK, goal_steps)
    horizon = math.ceil(goal_steps / block)
    usual = stock(PlannerSettings(horizon, 128, 5, 12, 0.7, 1, block, 1, True, shared_noise=0.9))
    data = DataSettings(1_000, max(60, 2 * goal_steps), block=block, window=4, batch=32, memory=0)
    # Most envs have momentum, which shows only from one frame to the next.
    tunings = {
        name: replace(own, networks=replace(own.networks, predictor_kind="motion"))
        for name, own in usual.tunings.items()
    }
    return replace(usual, data=data, tunings=tunings, tasks=100, probe_scenes=2_000)
