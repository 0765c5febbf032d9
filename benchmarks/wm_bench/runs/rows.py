"""The measurements of a run, to select from."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from wm_agents.theory import OBJECTIVE_NAMES
from wm_bench.cell import Cell
from wm_bench.runs.files import csv_bytes


def in_order(name: str) -> list[Any]:
    """A key that sorts the numbers after = by their values."""
    parts = re.split(r"(?<==)(-?\d+\.?\d*(?:e[-+]?\d+)?)", name)
    return [float(part) if number % 2 else part for number, part in enumerate(parts)]


class Lazy(Mapping[Cell, Mapping[str, Any]]):
    """Cells' details, which are large, and so are read only when they are asked for."""

    def __init__(self, cells: Collection[Cell], read: Callable[[Cell], Mapping[str, Any]]) -> None:
        self.cells, self.read = cells, read

    def __getitem__(self, cell: Cell) -> Mapping[str, Any]:
        return self.read(cell)

    def __iter__(self) -> Iterator[Cell]:
        return iter(self.cells)

    def __len__(self) -> int:
        return len(self.cells)


@dataclass(eq=False)
class Rows:
    """Each cell's metrics, the details that its figures need, and its outcome on each task."""

    metrics: Mapping[Cell, Mapping[str, float]]
    details: Mapping[Cell, Mapping[str, Any]] = field(default_factory=dict)
    per_task: Mapping[Cell, Sequence[float]] = field(default_factory=dict)
    settings: Any = None
    """Those that made the cells, if all are of one part of a run."""

    def __iter__(self) -> Iterator[Cell]:
        return iter(self.metrics)

    def __len__(self) -> int:
        return len(self.metrics)

    def where(self, **fields: Any) -> "Rows":
        """The cells whose fields have these values."""
        get, wanted = attrgetter(*fields), itemgetter(*fields)(fields)
        return self.select(lambda cell: get(cell) == wanted)

    def having(self, metric: str, present: bool = True) -> "Rows":
        """The cells that have the metric, or those that lack it."""
        return self.select(lambda cell: (metric in self.metrics[cell]) == present)

    def trained(self) -> "Rows":
        """Without controls and floors. A function's model has no loss, and old rows no frames."""
        return self.select(lambda cell: bool({"loss", "train_frames"} & self.metrics[cell].keys()))

    def select(self, wanted: Callable[[Cell], bool]) -> "Rows":
        return replace(self, metrics={cell: m for cell, m in self.metrics.items() if wanted(cell)})

    def renamed(self, rename: Callable[[Cell], Cell]) -> "Rows":
        return self.copied({rename(cell): cell for cell in self})

    def copied(self, cells: Mapping[Cell, Cell]) -> "Rows":
        """New cells, each with all that an old one has."""
        metrics = {new: self.metrics[old] for new, old in cells.items()}
        per_task = {new: self.per_task.get(old, ()) for new, old in cells.items()}
        details = Lazy(cells, lambda cell: self.details.get(cells[cell], {}))
        return Rows(metrics, details, per_task, self.settings)

    def made_with(self, settings: Any) -> "Rows":
        return replace(self, settings=settings)

    def present(self, field: str, candidates: Any) -> list[str]:
        """Those of `candidates`, in their order, that some cell has in `field`."""
        found = {getattr(cell, field) for cell in self}
        return [candidate for candidate in candidates if candidate in found]

    def objectives(self) -> list[str]:
        """The article's in their order, and then the others. Reference agents are left out."""
        trained = {cell.objective for cell in self if cell.form != "reference"}
        ours = [name for name in OBJECTIVE_NAMES if name in trained]
        return ours + sorted(trained - {*ours}, key=in_order)

    def values(self, metric: str) -> np.ndarray:
        """One value for each cell that has the metric."""
        return np.array([metrics[metric] for metrics in self.metrics.values() if metric in metrics])

    def mean(self, metric: str) -> float:
        """NaN if no cell has the metric."""
        values = self.values(metric)
        return float(values.mean()) if len(values) else float("nan")

    def by_seed(self, metric: str) -> dict[int, float]:
        """Of cells that differ in their seed alone, in rising order."""
        return dict(sorted((cell.seed, self.metrics[cell][metric]) for cell in self.having(metric)))

    def less(self, other: "Rows", metric: str) -> np.ndarray:
        """The difference from `other` for each seed that both have."""
        own, theirs = self.by_seed(metric), other.by_seed(metric)
        return np.array([own[seed] - theirs[seed] for seed in own if seed in theirs])

    def first_details(self) -> Mapping[str, Any]:
        """Those of the lowest seed, which is the one that figures show."""
        return self.details.get(min(self, key=lambda cell: cell.seed), {})

    def csv(self) -> bytes:
        """The contents of results.csv."""
        lines = [
            (*vars(cell).values(), *metric)
            for cell, metrics in self.metrics.items()
            for metric in metrics.items()
        ]
        return csv_bytes([[*Cell.__dataclass_fields__, "metric", "value"], *lines])

    def winners(self) -> np.ndarray:
        """For each model of a system of two modes, the one of which it kept more: 0 or 1."""
        return (self.values("r2_mode_1") > self.values("r2_mode_0")).astype(int)
