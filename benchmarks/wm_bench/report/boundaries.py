"""What the trainings of a fingerprint say of an objective, if they say anything."""

from dataclasses import dataclass

import numpy as np

from wm_agents import theory
from wm_bench.linear import plane
from wm_bench.report.plane_figures import DECIDED, kept, weights_of
from wm_bench.report.section import LABELS
from wm_bench.report.text import listed
from wm_bench.runs.rows import Rows

CHOSEN = 0.9
"""Below this R² of its better mode, a latent is a blend, in which the larger mode leads."""
UNMOVED = 0.002
"""A change of R² below this is none."""
COLLAPSED = 1e-6
"""A latent's variance below this is none. The observations' is about 2."""
UNSOUND = 1 / 3
"""With more than this share of models that chose no mode, there is no verdict."""
FEWEST = 25
"""Of systems. With fewer, a line may fit by chance."""
EXPLAINED = 0.85
"""The share of the winners that a boundary must name."""


@dataclass(frozen=True)
class Verdict:
    sentence: str
    stands: bool
    """Whether the objective has a boundary."""


def likeness(rows: Rows) -> dict[str, float]:
    """For each of our objectives, the share of these trainings that its theory would explain."""
    weights, shares = weights_of(rows), {}
    a, size = (
        np.append(rows.values(name), reference)
        for name, reference in zip(("predictability", "size"), plane.REFERENCE, strict=True)
    )
    for objective in theory.OBJECTIVE_NAMES:
        scores = theory.scores(objective, size * weights.sigma2, a, weights)
        shares[objective] = float(np.mean((scores[:-1] > scores[-1]) == rows.winners()))
    return shares


def verdict(label: str, rows: Rows) -> Verdict:
    """Of one objective's trainings."""
    if reason := _unsound(rows) or _too_few(rows) or _no_boundary(rows):
        return Verdict(f"{label}: no verdict, as {reason}.", False)
    shares = likeness(rows)
    best = max(shares.values())
    nearest = [LABELS[name] for name, share in shares.items() if share == best]
    lines = f"the {'lines' if len(nearest) > 1 else 'line'} of {listed(nearest)} ({best:.0%})"
    if best < EXPLAINED:
        return Verdict(f"{label} has a boundary of its own, which is far even from {lines}.", True)
    return Verdict(f"{label} is nearest to {lines}.", True)


def sources(rows: Rows) -> dict[str, float]:
    """Of trainings along the axis of control, the share that each score would explain."""
    place = rows.values("predictability"), rows.values("control_share")
    return {
        name: float(np.mean((plane.advantage(name, *place) > 0) == rows.winners()))
        for name in plane.SOURCES
    }


def source(label: str, rows: Rows) -> Verdict:
    """Of one objective's trainings along the axis of control."""
    start, shares = f"Between modes of one size, {label}", sources(rows)
    if reason := _unsound(rows) or _too_few(rows):
        return Verdict(f"{start} has no clear preference, as {reason.partition('. ')[0]}.", False)
    best = max(shares, key=shares.__getitem__)
    if shares[best] < EXPLAINED:
        return Verdict(f"{start} follows no score that we know (at best {shares[best]:.0%}).", True)
    return Verdict(f"{start} goes by {best} ({shares[best]:.0%}).", True)


def undecided(rows: Rows) -> np.ndarray:
    """Whether each model failed to choose a mode."""
    return np.any([*_faults(rows).values()], axis=0)


def _faults(rows: Rows) -> dict[str, np.ndarray]:
    """For each way of choosing no mode, the models that took it. A cause comes before its signs."""

    def measured(metric: str) -> np.ndarray:
        """Older runs lack some."""
        return np.array([own.get(metric, np.nan) for own in rows.metrics.values()])

    best = kept(rows)
    moved = [measured(f"r2_mode_{j}") - measured(f"untrained_r2_mode_{j}") for j in (0, 1)]
    unmoved = np.max(np.abs(moved), axis=0) < UNMOVED
    return {
        "its latent is not a finite number in {}": ~np.isfinite(best),
        "its latent collapsed to a constant in {}": measured("latent_variance") < COLLAPSED,
        # A model that happens to start on the winner has no reason to move, but that is never all.
        "training left its encoder as it was in {}. Check that the loss reaches the encoder, and "
        "that there are enough steps": unmoved & (unmoved.mean() > 0.9),
        "its latent holds neither mode in {}": best < DECIDED,
        "its latent is still a blend of the two modes in {}. It may need more steps "
        "(pairs.full.training.steps), or its loss may prefer neither": best < CHOSEN,
    }


def _unsound(rows: Rows) -> str:
    """The first fault with which too many models have chosen no mode."""
    faulty = np.zeros(len(rows), bool)
    for words, own in _faults(rows).items():
        if (faulty := faulty | own).mean() > UNSOUND:
            return words.format(f"{own.sum():,} of {len(rows):,} trainings")
    return ""


def _too_few(rows: Rows) -> str:
    count = len({cell.condition for cell in rows})
    return f"a boundary needs {FEWEST} systems, and it has {count}" if count < FEWEST else ""


def _no_boundary(rows: Rows) -> str:
    won = rows.winners()
    if (same := max(won.mean(), 1 - won.mean())) >= EXPLAINED:
        mode = "cell's" if won.mean() > 0.5 else "reference"
        return f"it kept the {mode} mode in {same:.0%} of the trainings, so no boundary shows"
    if (best := max(_straight(rows), *likeness(rows).values())) < EXPLAINED:
        return f"its choices are scattered: the best line explains only {best:.0%} of them"
    return ""


def _straight(rows: Rows) -> float:
    """The share of the winners that the best straight line names."""
    points = np.column_stack([rows.values("predictability"), rows.values("size") / plane.HEIGHT])
    won, best = rows.winners(), 0.0
    for angle in np.linspace(0, 2 * np.pi, 180, endpoint=False):
        # Rounded, so that no line parts the seeds of one system.
        _, ranks = np.unique(
            (points @ [np.cos(angle), np.sin(angle)]).round(9), return_inverse=True
        )
        gains = np.bincount(ranks, 1 - 2.0 * won).cumsum()
        best = max(best, (won.sum() + gains.max()) / len(won))
    return float(best)
