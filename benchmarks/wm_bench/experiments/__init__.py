"""The experiments. Each is a file with an `EXPERIMENT`."""

from collections.abc import Mapping
from typing import Any

from wm_agents.discovery import discover
from wm_bench import worlds
from wm_bench.runs.cell import Cell
from wm_bench.runs.experiment import Experiment

EXPERIMENTS: dict[str, Experiment] = {
    own.name: own for own in discover(__name__, "EXPERIMENT").values()
}
"""Those on pixels are in the default world."""


def experiment_of(cell: Cell, facts: Mapping[str, Any] | None = None) -> Experiment:
    """`facts` are those that a run recorded of a user's world."""
    experiment = EXPERIMENTS[cell.experiment]
    if experiment.on and experiment.is_on_pixels(cell):
        return experiment.on(worlds.of_env(cell.env, facts))
    return experiment
