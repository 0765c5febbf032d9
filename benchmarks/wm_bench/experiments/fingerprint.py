"""The boundary of any objective, measured, and drawn over the five that the theory knows."""

from dataclasses import dataclass, replace

import numpy as np

from wm_agents import theory
from wm_agents.settings import at_least_one
from wm_bench.experiments import boundary
from wm_bench.linear import modes, pairs, plane
from wm_bench.linear.pairs import PairSettings
from wm_bench.report import plane_figures
from wm_bench.report.section import LABELS, Picture, Section, Table
from wm_bench.runs.cell import Cell, Outcome, Worker
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.rows import Rows

DECIDED = 0.5
"""A model whose better mode has a lower R² than this kept neither."""


@dataclass(frozen=True)
class FingerprintSettings:
    pairs: PairSettings
    side: int = 10
    """The grid has this many systems along each axis."""

    def __post_init__(self) -> None:
        at_least_one(self, "side")


def run(cell: Cell, settings: FingerprintSettings, worker: Worker) -> Outcome:
    point = plane.grid(settings.side)[cell.condition]
    return boundary.run_points(cell, [point], settings.pairs, worker)[0]


def likeness(rows: Rows) -> dict[str, float]:
    """For each of our objectives, the share of these trainings that its theory would explain."""
    weights, shares = plane_figures.weights_of(rows), {}
    a, size = (
        np.append(rows.values(name), reference)
        for name, reference in zip(("predictability", "size"), plane.REFERENCE, strict=True)
    )
    for objective in theory.OBJECTIVE_NAMES:
        scores = theory.scores(objective, size * weights.sigma2, a, weights)
        shares[objective] = float(np.mean((scores[:-1] > scores[-1]) == rows.winners()))
    return shares


def section(rows: Rows) -> Section:
    grids = {objective: rows.where(objective=objective) for objective in rows.objectives()}
    sentences, body = [], []
    for objective, own in grids.items():
        label, shares = LABELS[objective], likeness(own)
        neither = np.mean(np.maximum(own.values("r2_mode_0"), own.values("r2_mode_1")) < DECIDED)
        body.append([label, *(f"{share:.0%}" for share in [*shares.values(), neither])])
        nearest = max(shares, key=shares.__getitem__)
        sentences.append(
            f"{label} kept neither mode in {neither:.0%} of the systems, so it has no boundary."
            if neither > 0.5
            else f"{label} is nearest to the line of {LABELS[nearest]} ({shares[nearest]:.0%})."
        )
    return Section(
        "Fingerprints",
        " ".join(sentences),
        "Each cell is a system of two modes, and the latent is one number. One mode is the same "
        "everywhere: the dot. The other has the cell's predictability a and variance p. If the "
        "task's feature is the dot, a nuisance in a blue cell takes its place.",
        [
            Picture(
                "plane",
                plane_figures.fingerprints(grids),
                "Blue: the cell's mode won. Grey: the reference won. The black steps are the "
                "measured boundary. A cross marks where one of ours went against its own line.",
            ),
            Table(
                ["Trained", *(LABELS[name] for name in theory.OBJECTIVE_NAMES), "Kept neither"],
                body,
                "The share of the systems in which the winner is the one that each line names.",
            ),
        ],
    )


_LAPTOP = FingerprintSettings(replace(pairs.PRESETS["laptop"], training_episodes=400))

EXPERIMENT = Experiment(
    "fingerprint",
    modes.ENV_ID,
    lambda settings: [*plane.grid(settings.side)],
    {
        "smoke": FingerprintSettings(pairs.PRESETS["smoke"], side=2),
        "demo": replace(_LAPTOP, side=6),
        "laptop": _LAPTOP,
    },
    "simplified",
    run,
    section,
)
