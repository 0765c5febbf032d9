"""Differences in success between conditions that share their seeds, and so data and tasks."""

from collections.abc import Mapping

import numpy as np

from wm_bench import stats
from wm_bench.report.section import MOST_SEEDS, Table
from wm_bench.runs.rows import Rows

BySeed = Mapping[str, Mapping[int, float]]

METHOD = "An interval is Student's, at 95%, over the seeds' paired differences. It needs two seeds."


def points_lost(rows: Rows, base: Rows) -> np.ndarray:
    """For each seed that both have, how many points of success `rows` lie below `base`."""
    return 100 * base.less(rows, "success")


def describe(points: np.ndarray) -> str:
    """Their mean, and its interval as far as that is possible."""
    if len(points) < 2:
        return "".join(f"{value:z.1f}" for value in points)
    low, high = np.clip(stats.mean_interval(points), -100, 100)
    return f"{points.mean():z.1f} ({low:z.1f} to {high:z.1f})"


def percent(rows: Rows) -> str:
    """The mean success, or nothing if there is no cell."""
    return f"{rows.mean('success'):.1%}" if rows else ""


def seed_table(rates: BySeed, caption: str, floors: BySeed | None = None) -> Table:
    """Each condition's success by seed, in per cent, and what it loses against the first."""
    ran = {seed for own in rates.values() for seed in own}
    seeds = sorted(ran) if len(ran) <= MOST_SEEDS else []
    (first, base), *_ = rates.items()
    body = []
    for label, own in {**rates, **(floors or {})}.items():
        # A floor may have more seeds than a variant.
        own = {seed: own[seed] for seed in own if seed in ran} or own
        lost = np.array([base[seed] - own[seed] for seed in own if seed in base])
        body.append(
            [
                label,
                *(f"{own[seed]:.4g}" if seed in own else "" for seed in seeds),
                f"{np.mean([*own.values()]):.1f}",
                "" if label == first else describe(lost),
            ]
        )
    header = ["Seed", *map(str, seeds), "Mean", f"Points below {first}"]
    return Table(header, body, f"{caption} {METHOD}")
