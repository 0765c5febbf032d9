"""Settings that are each within their limit can together outgrow the machine.

These count only the largest arrays, so what they refuse could never have run.
"""

from wm_agents.planner import PlannerSettings
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.setups import Setup
from wm_envs.checks import fits_in_memory

PROBE_BYTES = 1024 * (4 + 8 + 6)
"""For each scene: its random features, and two copies of most of them in float64."""


def check_cell(setup: Setup, objective: str) -> None:
    check_batches(data := setup.tunings[objective].data)
    check_tests(setup.planner_of(objective), setup.tasks, data.size, setup.probe_scenes)


def check_batches(data: DataSettings) -> None:
    """Of frames, which a network takes as floats."""
    frames = data.window * data.batch
    what = f"a batch of {frames:,} frames of {data.size:,} px (data.batch, data.window, data.size)"
    fits_in_memory(what, 15 * frames * data.size**2)


def check_tests(planner: PlannerSettings, tasks: int, size: int, scenes: int) -> None:
    fits_in_memory(f"probes on {scenes:,} scenes", PROBE_BYTES * scenes)
    fits_in_memory(f"{tasks:,} tasks with frames of {size:,} px", 6 * tasks * size**2)
    steps = planner.horizon * planner.block
    what = f"{planner.samples:,} plans of {steps:,} steps for each of {tasks:,} tasks"
    fits_in_memory(what, 4 * tasks * planner.samples * steps)
