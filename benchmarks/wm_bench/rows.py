"""The measurements of a run, to select from."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from wm_bench.cell import Cell


class Rows:
    """Each cell's metrics."""

    def __init__(self, metrics: Mapping[Cell, Mapping[str, float]]) -> None:
        self.metrics = metrics

    def __iter__(self) -> Iterator[Cell]:
        return iter(self.metrics)

    def __len__(self) -> int:
        return len(self.metrics)

    def where(self, **fields: Any) -> "Rows":
        """The cells whose fields have these values."""
        return Rows(
            {
                cell: metrics
                for cell, metrics in self.metrics.items()
                if all(getattr(cell, name) == value for name, value in fields.items())
            }
        )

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
