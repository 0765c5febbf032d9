"""Episodes of a scene on disk, in three formats. All are read and written in parts."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from wm_envs import checks
from wm_envs.datasets import hdf5, minari, states
from wm_envs.datasets.episode import Dataset, Episode
from wm_envs.datasets.recipe import Progress, Recipe

FORMATS = {"states": states.write, "minari": minari.write, "hdf5": hdf5.write}
HDF5_SUFFIXES = (".h5", ".hdf5")

__all__ = ["FORMATS", "Dataset", "Episode", "Recipe", "read", "write"]


def write(
    recipe: Recipe, path: Path | str, format: str | None = None, progress: Progress = iter
) -> None:
    """Collect episodes into `path`, which must be new. It appears only once it is whole.

    By default the format is `hdf5` for a name that ends in .h5 or .hdf5, and otherwise `states`.
    """
    path = Path(path)
    if format is None:
        format = "hdf5" if path.suffix.lower() in HDF5_SUFFIXES else "states"
    writer = FORMATS[checks.choice("format", format, FORMATS)]
    if path.exists():
        raise FileExistsError(f"{path} exists already; choose another name")
    path.parent.mkdir(parents=True, exist_ok=True)
    needed, free = recipe.bytes_at_least(format), shutil.disk_usage(path.parent).free
    if needed > free:
        raise ValueError(f"the dataset needs {needed / 1e9:,.1f} GB; {free / 1e9:,.1f} GB are free")
    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        partial = Path(scratch, path.name)
        writer(recipe, partial, recipe.records(progress), destination=path)
        partial.rename(path)


def read(path: Path | str) -> Dataset:
    """Open a dataset in any of the formats. An episode is loaded when it is asked for."""
    path = Path(path)
    if path.is_dir():
        return minari.MinariFolder(path)
    with path.open("rb") as file:
        start = file.read(len(states.MAGIC))
    if start.startswith(hdf5.MAGIC):
        return hdf5.Hdf5File(path)
    if start == states.MAGIC:
        return states.StateFile(path)
    raise ValueError(
        f"{path} is not a state file, an HDF5 file or a Minari folder, or is truncated"
    )
