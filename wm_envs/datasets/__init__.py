"""Episodes on disk: ours are written in three formats, and anyone's are read, in parts."""

import os
import shutil
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from wm_envs import checks
from wm_envs.datasets import hdf5, interrupts, minari, opening, states
from wm_envs.datasets.checking import check
from wm_envs.datasets.choice import Choice, Names
from wm_envs.datasets.dataset import Dataset
from wm_envs.datasets.episode import Episode
from wm_envs.datasets.recipe import Progress, Recipe

FORMATS = {"states": states.write, "minari": minari.write, "hdf5": hdf5.write}
KINDS = {"states": "a state file", "minari": "a Minari folder", "hdf5": "an HDF5 file"}
SUFFIXES = {".states": "states", ".h5": "hdf5", ".hdf5": "hdf5"}
SUGGESTIVE = {*opening.BINARY, *opening.PICKLED, ".zarr", ".csv", ".tsv", ".json", ".mp4"}
"""Endings from which a reader expects a format."""

__all__ = ["FORMATS", "Dataset", "Episode", "Recipe", "read", "write"]


def write(
    recipe: Recipe, path: Path | str, format: str | None = None, progress: Progress = iter
) -> None:
    """Collect episodes into `path`, which must be new. It appears only once it is whole.

    By default the format is `hdf5` for a name that ends in .h5 or .hdf5, and otherwise `states`.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    format = SUFFIXES.get(suffix, "states") if format is None else format
    writer = FORMATS[checks.choice("format", format, FORMATS)]
    if path.exists():
        raise FileExistsError(f"{path} exists already; choose another name")
    if suffix in SUGGESTIVE and SUFFIXES.get(suffix) != format:
        warnings.warn(
            f"{path} will be {KINDS[format]}, and no {suffix[1:]}; the formats are "
            f"{', '.join(FORMATS)}",
            stacklevel=2,
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    needed, free = recipe.bytes_at_least(format), shutil.disk_usage(path.parent).free
    if needed > free:
        raise ValueError(f"the dataset needs {needed / 1e9:,.1f} GB; {free / 1e9:,.1f} GB are free")
    with (
        interrupts.held() as interruptibly,
        TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch,
    ):
        partial = Path(scratch, path.name)
        try:
            writer(recipe, partial, interruptibly(recipe.records(progress)), destination=path)
        except OSError as error:  # That of a full disk names no file.
            cause = os.strerror(error.errno) if error.errno else error
            raise OSError(error.errno, f"{cause}, so this was not written", str(path)) from None
        partial.rename(path)


def read(
    path: Path | str,
    observation: Names = None,
    action: Names = None,
    episode: Names = None,
    **more: Any,
) -> Dataset:
    """Open a log in any of the layouts, and check it. An episode is loaded when it is asked for.

    Args:
        path: its contents decide the layout.
        observation: the column of frames, or those of vectors; by default the usual ones.
        action: the columns of actions, or "none".
        episode: the column of episode ids, or "none" for one long recording.
        more: the other flags of docs/guides/logs.md, such as `logged="after"`.
    """
    choice = Choice.of(observation=observation, action=action, episode=episode, **more)
    dataset = Dataset(Path(path).expanduser(), choice)
    check(dataset)
    return dataset
