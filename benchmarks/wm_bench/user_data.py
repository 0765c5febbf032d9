"""What a dataset may be given as: its path with a choice of columns, or already open."""

import warnings
from pathlib import Path

from wm_envs import datasets
from wm_envs.datasets.layout import Choice, Names

Given = Path | str | datasets.Dataset


def opened(
    data: Given | None, observation: Names = None, action: Names = None, episode: Names = None
) -> datasets.Dataset | None:
    """With the reader's warnings. Those of one that is open already are left to its opener."""
    chosen = [name for name, own in vars(Choice.of(observation, action, episode)).items() if own]
    if data is None or isinstance(data, datasets.Dataset):
        if chosen:
            lacking = (
                "no dataset is given before it" if data is None else "give it to datasets.read"
            )
            raise ValueError(f"--{chosen[0]} chooses a dataset's columns as it is read; {lacking}")
        return data
    # Whole, as a worker opens it again from wherever it runs.
    dataset = datasets.read(Path(data).expanduser().absolute(), observation, action, episode)
    for warning in dataset.warnings:
        warnings.warn(warning, stacklevel=3)
    return dataset
