"""The boundary of any objective, measured, and drawn over the five that the theory knows."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

from torch import Tensor

from wm_agents.objectives import Objective
from wm_agents.settings import at_least_one
from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.experiments import boundary
from wm_bench.given.user_objectives import objective_of
from wm_bench.linear import pairs, plane
from wm_bench.linear.data import ENV_ID
from wm_bench.linear.pairs import PairSettings
from wm_bench.report import boundaries, plane_figures
from wm_bench.report.boundaries import likeness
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
    variances: list[Tensor] = []
    watched = replace(worker, own=_watched(objective_of(cell, worker), variances))
    (trained,) = boundary.run_points(cell, points, own, watched)
    idle = replace(own.full, training=replace(own.full.training, steps=0))
    unseen = Worker(worker.device, own=worker.own)
    (untrained,) = boundary.run_points(
        cell, points, replace(own, training_episodes=1, full=idle), unseen
    )
    signs = {f"untrained_r2_mode_{j}": untrained.metrics[f"r2_mode_{j}"] for j in (0, 1)}
    signs["latent_variance"] = variances[0].item()
    return replace(trained, metrics=trained.metrics | signs)


def _watched(kind: type[Objective], variances: list[Tensor]) -> type[Objective]:
    """The same class, which notes the variance of the last latents that it gave."""

    def retained(self: Objective, observations: Tensor) -> Tensor:
        latents = kind.retained(self, observations)
        variances[:] = [latents.detach().var(0).sum()]
        return latents

    names = {"__module__": kind.__module__, "__qualname__": kind.__qualname__}
    return type(kind.__name__, (kind,), names | {"retained": retained})


def section(rows: Rows) -> Section:
    sized, controlled = (
        {name: own.where(objective=name) for name in own.objectives()}
        for own in (rows.having("control_share", False), rows.having("control_share"))
    )
    lines = {name: boundaries.verdict(LABELS[name], own) for name, own in sized.items()}
    sources = {name: boundaries.source(LABELS[name], own) for name, own in controlled.items()}
    said = [own[name] for name in rows.objectives() for own in (lines, sources) if name in own]
    return Section(
        "Fingerprints",
        " ".join(verdict.sentence for verdict in said),
        "Each cell is a system of two modes, and the latent is one number. The dot marks the "
        "reference mode, which is the same in every system. The other has the cell's "
        "predictability a and variance p. If the task's feature is the dot, a nuisance in a blue "
        "cell takes its place.",
        _size(sized, _judged(lines)) + _control(controlled, _judged(sources)),
    )


def _judged(verdicts: Mapping[str, boundaries.Verdict]) -> list[str]:
    return [name for name, verdict in verdicts.items() if verdict.stands]


def _size(grids: Mapping[str, Rows], judged: Collection[str]) -> list[Picture | Table]:
    if not grids:
        return []
    caption = "Blue: the cell's mode won. Grey: the reference won. White: neither, or no model."
    if judged:
        caption += " The black steps are the measured boundary."
    if len(judged) < len(grids):
        caption += " A faint panel has no verdict, and shows no preference."
    if any(grids[name].having("predicted_mode_1") for name in judged):
        caption += " A cross marks where one of ours went against its own score."
    return [
        Picture("plane", plane_figures.fingerprints(grids, judged), caption),
        _table(grids, judged, likeness),
    ]


def _control(grids: Mapping[str, Rows], judged: Collection[str]) -> list[Picture | Table]:
    if not grids:
        return []
    return [
        Picture(
            "control",
            plane_figures.controls(grids, judged),
            "The third axis. Both modes now have the same variance, and the cell's owes the share "
            "c/a of its predictability to actions. Right of a line, it wins by that score.",
        ),
        _table(grids, judged, boundaries.sources),
    ]


def _table(
    grids: Mapping[str, Rows],
    judged: Collection[str],
    explained: Callable[[Rows], dict[str, float]],
) -> Table:
    """`explained` gives the share of the winners that each score names."""
    body = []
    for name, own in grids.items():
        scores = explained(own)
        shares = [f"{share:.0%}" if name in judged else "–" for share in scores.values()]
        systems, undecided = len({cell.condition for cell in own}), boundaries.undecided(own).mean()
        body.append([LABELS[name], str(systems), *shares, f"{undecided:.0%}"])
    return Table(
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
