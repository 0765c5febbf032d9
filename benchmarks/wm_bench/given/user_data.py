"""What a dataset may be given as: its path with a choice of how to read it, or already open."""

import warnings
from pathlib import Path
from typing import Any

from wm_envs import datasets
from wm_envs.datasets.choice import Choice, flag

Given = Path | str | datasets.Dataset


def opened(data: Given | None, **reading: Any) -> datasets.Dataset | None:
    """With the reader's warnings. Those of one that is open already are left to its opener."""
    chosen = Choice.of(**reading).given
    if data is None or isinstance(data, datasets.Dataset):
        if chosen:
            lacking = (
                "no dataset is given before it" if data is None else "give it to datasets.read"
            )
            raise ValueError(f"{flag(chosen[0])} chooses how a dataset is read; {lacking}")
        return data
    # Whole, as a worker opens it again from wherever it runs.
    dataset = datasets.read(Path(data).expanduser().absolute(), **reading)
    for warning in dataset.warnings:
        warnings.warn(warning, stacklevel=3)
    return dataset
