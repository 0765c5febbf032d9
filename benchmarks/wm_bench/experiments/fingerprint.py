"""The boundary of any objective, measured, and drawn over the five that the theory knows."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

from wm_agents.settings import at_least_one
from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.linear import pairs, plane
from wm_bench.linear.data import ENV_ID
from wm_bench.linear.pairs import PairSettings
from wm_bench.report import boundaries, plane_figures
from wm_bench.report.entries import number
from wm_bench.report.section import LABELS, Picture, Section, Table
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.rows import Rows
from wm_envs import checks


@dataclass(frozen=True)
class FingerprintSettings:
    pairs: PairSettings
    side: int = 10
    """The grid has this many systems along each axis."""
    shares: int = 0
    """A second grid has this many systems along the axis of control, and `side` along a."""

    def __post_init__(self) -> None:
        at_least_one(self, "side")
        checks.integer("shares", self.shares, 0)

    def points(self) -> dict[str, tuple[float, ...]]:
        return {**plane.grid(self.side), **plane.control_grid(self.side, self.shares)}


def run(cell: Cell, settings: FingerprintSettings, worker: Worker) -> Outcome:
    """Also measures what the same model holds untrained, and how much its latent varies.

    An R² alone cannot show that nothing was learned, since it is blind to the latent's scale, and a
    random encoder seems to prefer the larger mode.
    """
    points, own = [settings.points()[cell.condition]], settings.pairs
    (trained,) = pairs.run_points(cell, points, own, worker, variance=True)
    idle = replace(own.full, training=replace(own.full.training, steps=0))
    unseen = Worker(worker.device, own=worker.own)
    (before,) = pairs.run_points(cell, points, replace(own, training_episodes=1, full=idle), unseen)
    signs = {f"untrained_r2_mode_{j}": before.metrics[f"r2_mode_{j}"] for j in (0, 1)}
    return replace(trained, metrics=trained.metrics | signs)


def section(rows: Rows) -> Section:
    said: dict[str, list[str]] = {name: [] for name in rows.objectives()}
    blocks: list[Picture | Table] = []
    for name, own, judge, explained in (
        ("plane", rows.having("control_share", False), boundaries.verdict, boundaries.likeness),
        ("control", rows.having("control_share"), boundaries.source, boundaries.sources),
    ):
        grids, judged = {each: own.where(objective=each) for each in own.objectives()}, []
        for objective, grid in grids.items():
            verdict = judge(LABELS[objective], grid)
            said[objective].append(verdict.sentence)
            if verdict.stands:
                judged.append(objective)
        if grids:
            table = _table(name, grids, judged, explained)
            blocks += [plane_figures.picture(name, grids, judged), table]
    return Section(
        "Fingerprints",
        " ".join(sentence for sentences in said.values() for sentence in sentences),
        "Each cell is a system of two modes, and the latent is one number. The dot marks the "
        "reference mode, which is the same in every system. The other has the cell's "
        "predictability a and variance p. If the task's feature is the dot, a nuisance in a blue "
        "cell takes its place. Along the axis of control both modes have the same variance, and "
        "the cell's owes the share c/a of its predictability to actions. Right of a line, it wins "
        "by that score.",
        blocks,
    )


def _table(
    axis: str,
    grids: Mapping[str, Rows],
    judged: Collection[str],
    explained: Callable[[Rows], dict[str, float]],
) -> Table:
    """`explained` gives the share of the winners that each score names."""
    body = []
    for name, own in grids.items():
        scores = explained(own)
        shares = [
            number(share if name in judged else math.nan, ".0%", absent="–")
            for share in scores.values()
        ]
        systems, undecided = len({cell.condition for cell in own}), boundaries.undecided(own).mean()
        body.append([LABELS[name], number(systems), *shares, number(undecided, ".0%")])
    return Table(
        axis,
        ["Trained", "Systems", *(LABELS[score] for score in scores), "Chose no mode"],
        body,
        "The share of the systems in which the winner is the one that each score names. "
        "A dash means that there is no verdict.",
    )


_LAPTOP = FingerprintSettings(replace(pairs.PRESETS["laptop"], training_episodes=400), shares=5)

EXPERIMENT = Experiment(
    "fingerprint",
    ENV_ID,
    lambda settings: [*settings.points()],
    {
        "smoke": FingerprintSettings(pairs.PRESETS["smoke"], side=2, shares=1),
        "demo": replace(_LAPTOP, side=6),
        "laptop": _LAPTOP,
    },
    "simplified",
    run,
    section,
)
