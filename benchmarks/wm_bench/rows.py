"""The measurements of a run, to select from."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from wm_bench.cell import Cell


class Rows:
    """Each cell's metrics, and the details that its figures need."""

    def __init__(
        self,
        metrics: Mapping[Cell, Mapping[str, float]],
        details: Mapping[Cell, Mapping[str, Any]] | None = None,
    ) -> None:
        self.metrics, self.details = metrics, details or {}

    def __iter__(self) -> Iterator[Cell]:
        return iter(self.metrics)

    def __len__(self) -> int:
        return len(self.metrics)

    def where(self, **fields: Any) -> "Rows":
        """The cells whose fields have these values."""
        return self.select(
            lambda cell: all(getattr(cell, name) == value for name, value in fields.items())
        )

    def having(self, metric: str, present: bool = True) -> "Rows":
        """The cells that have the metric, or those that lack it."""
        return self.select(lambda cell: (metric in self.metrics[cell]) == present)

    def select(self, wanted: Callable[[Cell], bool]) -> "Rows":
        return Rows({cell: m for cell, m in self.metrics.items() if wanted(cell)}, self.details)

    def present(self, field: str, candidates: Any) -> list[str]:
        """Those of `candidates`, in their order, that some cell has in `field`."""
        found = {getattr(cell, field) for cell in self}
        return [candidate for candidate in candidates if candidate in found]

    def values(self, metric: str) -> np.ndarray:
        """One value for each cell that has the metric."""
        return np.array([metrics[metric] for metrics in self.metrics.values() if metric in metrics])

    def mean(self, metric: str) -> float:
        """NaN if no cell has the metric."""
        values = self.values(metric)
        return float(values.mean()) if len(values) else float("nan")

    def by_seed(self, metric: str) -> dict[int, float]:
        """Of cells that differ in their seed alone, in rising order."""
        return dict(
            sorted((cell.seed, m[metric]) for cell, m in self.having(metric).metrics.items())
        )

    def less(self, other: "Rows", metric: str) -> np.ndarray:
        """The difference from `other` for each seed that both have."""
        own, theirs = self.by_seed(metric), other.by_seed(metric)
        return np.array([own[seed] - theirs[seed] for seed in own if seed in theirs])

    def first_details(self) -> Mapping[str, Any]:
        """Those of the lowest seed, which is the one that figures show."""
        return self.details.get(min(self, key=lambda cell: cell.seed), {})

    def winners(self) -> np.ndarray:
        """For each model of a system of two modes, the one of which it kept more: 0 or 1."""
        return (self.values("r2_mode_1") > self.values("r2_mode_0")).astype(int)
