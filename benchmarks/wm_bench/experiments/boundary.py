"""Where in the plane of predictability and variance a mode beats a reference mode."""

from dataclasses import dataclass

import numpy as np

from wm_agents.settings import at_least_one
from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.linear import pairs, plane
from wm_bench.linear.data import ENV_ID
from wm_bench.linear.pairs import PairSettings
from wm_bench.report import entries, plane_figures
from wm_bench.report.section import LABELS, Section, Table
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.rows import Rows

MARGIN = 0.05
"""Nearer to its line than this share of the plane's side, a cell is not counted."""
TIE = 0.64
"""The predictability of both modes of the tied pair."""


@dataclass(frozen=True)
class BoundarySettings:
    pairs: PairSettings
    side: int = 16
    """The grid has this many systems along each axis."""
    ties: int = 40
    """Trainings of the tied pair, each on data of its own."""

    def __post_init__(self) -> None:
        at_least_one(self, "side", "ties")


def _ties(settings: BoundarySettings) -> list[str]:
    return [f"tie-{number}" for number in range(settings.ties)]


def run_conditions(cell: Cell, settings: BoundarySettings, worker: Worker) -> dict[str, Outcome]:
    grid, losses = plane.grid(settings.side), settings.pairs.losses
    trained = pairs.run_points(cell, [*grid.values()], settings.pairs, worker)
    outcomes = dict(zip(grid, trained, strict=True))
    # Mode 0 is persistent. Mode 1 is driven by actions alone, and is the larger.
    tied = {
        "variance": losses.sigma2 * np.array([1.0, 1.5]),
        "persistence": (TIE**0.5, 0),
        "control": (0, TIE),
    }
    trained = pairs.run(cell, [tied] * settings.ties, settings.pairs, worker)
    return outcomes | dict(zip(_ties(settings), trained, strict=True))


def run(cell: Cell, settings: BoundarySettings, worker: Worker) -> Outcome:
    return run_conditions(cell, settings, worker)[cell.condition]


def _agreement(rows: Rows, margin: float) -> str:
    if not (rows := rows.having("margin")):
        return ""
    counted = rows.values("margin") > margin
    agreed = plane_figures.agreeing(rows)[counted]
    share = f" ({agreed.mean():.1%})" if len(agreed) else ""
    return entries.count(int(agreed.sum()), len(agreed), share)


def _wins(losses: np.ndarray) -> entries.Entry:
    loss = entries.number(losses.mean() if len(losses) else np.nan, ".3f")
    text = f"{len(losses)} (loss {loss})" if loss else "0"
    return entries.Entry(text, {"{}": len(losses), "{} loss": loss.values["{}"]})


def section(rows: Rows) -> Section:
    grid, ties = rows.having("size"), rows.having("size", False)
    grids = {name: grid.where(objective=name) for name in grid.objectives()}
    headline = (
        f"Training agrees with the theory in {_agreement(grid, MARGIN)} of the systems that are "
        f"more than {MARGIN:.0%} from a line, and in {_agreement(grid, -1)} of all."
    )
    if not grid.having("margin"):
        headline = "The theory has no line for these objectives. A fingerprint finds the nearest."
    if jepa := ties.where(objective="jepa"):
        persistent = int((jepa.winners() == 0).sum())
        headline += (
            f" Between a persistent mode and an equally predictable one that actions drive, JEPA "
            f"took the persistent one {persistent} times in {len(jepa)}."
        )
    body = []
    for objective in rows.objectives():
        own, tied = grid.where(objective=objective), ties.where(objective=objective)
        winners, losses = tied.winners(), tied.values("loss")
        tie = [_wins(losses[winners == mode]) for mode in (0, 1)]
        body.append([LABELS[objective], _agreement(own, MARGIN), _agreement(own, -1), *tie])
    table = Table(
        "agreement",
        ["Objective", "Agrees, off the line", "Agrees, anywhere", "Tie: persistent", "Tie: driven"],
        body,
        f"Distances take the plane as a unit square. In the tie both modes have a = {TIE}; the one "
        "that actions drive has 1.5 times the variance, which decides it for all but JEPA. Its "
        "choice is left to the noise in the data.",
    )
    return Section(
        "Where one mode beats another",
        headline,
        "Each cell is a system of two modes, trained with linear maps and a latent of one number. "
        "One mode is the same everywhere: the dot. The other has the cell's predictability a and "
        "variance p. On an objective's line, the theory gives the two the same score.",
        [plane_figures.picture("plane", grids, grids), table],
    )


EXPERIMENT = Experiment(
    "boundary",
    ENV_ID,
    lambda settings: [*plane.grid(settings.side), *_ties(settings)],
    {name: BoundarySettings(preset) for name, preset in pairs.PRESETS.items()}
    | {"smoke": BoundarySettings(pairs.PRESETS["smoke"], side=2, ties=2)},
    "linear",
    run,
    section,
    run_conditions=run_conditions,
)
