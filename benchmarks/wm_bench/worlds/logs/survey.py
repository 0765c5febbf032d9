"""What one pass over a log's numbers tells: the units of its actions and of its vectors."""

from dataclasses import dataclass, replace

import numpy as np

from wm_agents.actions import BoxActions, LoggedActions, Options, is_one_hot
from wm_envs.datasets import Dataset

SAMPLE = 100_000
"""About so many actions are kept, for their quantiles."""
TAIL = 0.001
"""The share of a column's actions that may lie beyond each end of its range, as spikes do."""


@dataclass(frozen=True)
class Survey:
    actions: LoggedActions
    low: np.ndarray
    """Each column's least action."""
    high: np.ndarray
    mean: list[float]
    """Of each observed column; empty for frames."""
    deviation: list[float]


def survey(dataset: Dataset) -> Survey:
    """It decodes no frame, and does not depend on a seed."""
    total, width = dataset.transitions, len(dataset.labels)
    if not total:
        raise ValueError(f"{dataset.path} has no transitions: no episode has two observations")
    moves, seen = _Columns(width), _Columns(0 if dataset.frame else dataset.width)
    generator, sample, one_hot = np.random.default_rng(0), [], width > 1
    for span in dataset.spans(max(width, 1) if dataset.frame else dataset.width):
        if not dataset.frame:
            seen.add(dataset.observed(*span))
        moves.add(actions := dataset.actions(*span))
        one_hot = one_hot and is_one_hot(actions)
        sample.append(actions[generator.random(len(actions)) * total < SAMPLE])
    if not dataset.frame and not seen.deviation.any():
        raise ValueError(f"every observed column of {dataset.path} is constant")
    units = _actions(dataset, moves, np.concatenate(sample), one_hot)
    units = replace(units, words=dataset.words) if any(dataset.words) else units
    return Survey(units, moves.low, moves.high, seen.mean.tolist(), seen.deviation.tolist())


class _Columns:
    """Running moments, merged part by part so that a large mean costs no precision."""

    def __init__(self, width: int) -> None:
        self.count, self.mean, self.squares = 0, np.zeros(width), np.zeros(width)
        self.low, self.high = np.full(width, np.inf), np.full(width, -np.inf)

    def add(self, rows: np.ndarray) -> None:
        rows = rows.astype(np.float64)
        mean, before, self.count = rows.mean(0), self.count, self.count + len(rows)
        shift, share = mean - self.mean, len(rows) / self.count
        self.squares += np.square(rows - mean).sum(0) + np.square(shift) * before * share
        self.mean += shift * share
        self.low, self.high = np.minimum(self.low, rows.min(0)), np.maximum(self.high, rows.max(0))

    @property
    def deviation(self) -> np.ndarray:
        return np.where(self.low < self.high, np.sqrt(self.squares / self.count), 0)


def _actions(dataset: Dataset, moves: _Columns, sample: np.ndarray, one_hot: bool) -> LoggedActions:
    layout, width = dataset.layout, len(dataset.labels)
    stored = [layout.columns[name] for name in layout.actions]
    dtype = np.result_type(*(own.dtype for own in stored)) if stored else np.dtype(np.float32)
    if one_hot:
        return LoggedActions([Options(np.eye(width)[moves.high > 0].tolist())], [width], dtype.name)
    parts: list[BoxActions | Options] = []
    for labels, low, high, values in zip(
        dataset.labels, moves.low.tolist(), moves.high.tolist(), sample.T, strict=True
    ):
        if low == high:
            parts.append(Options([[low]]))
        elif labels is not None:
            parts.append(Options([[float(label)] for label in labels if low <= label <= high]))
        else:
            ends = np.quantile(values.astype(np.float64), [TAIL, 1 - TAIL]).tolist()
            low, high = ends if ends[0] < ends[1] else (low, high)
            parts.append(BoxActions([low], [high], dtype.name))
    # One label is a plain number, as an env with a Discrete space takes it.
    labelled = width == 1 and dataset.labels[0] is not None
    plain = labelled and (dtype.kind != "f" or not stored[0].shape)
    return LoggedActions(parts, [] if plain else [width], "int64" if plain else dtype.name)
