"""Logged episodes in any of the formats that `wm-bench spectrum` reads."""

from pathlib import Path

from wm_bench.logs import npz, stored, table
from wm_bench.logs.log import Log, Piece
from wm_envs.datasets import hdf5, states

__all__ = ["Log", "Piece", "read"]


def read(path: Path, observation: str | None = None) -> Log:
    """The contents decide the format. `observation` names the array, column or key to read."""
    if path.is_dir():
        return stored.read_minari(path, observation)
    with path.open("rb") as file:
        start = file.read(len(states.MAGIC))
    if start.startswith(hdf5.MAGIC):
        return stored.read_hdf5(path, observation)
    if start == states.MAGIC:
        return stored.read_states(path, observation)
    if start.startswith(npz.MAGIC):
        return npz.read(path, observation)
    if path.suffix.lower() in (".npz", ".npy", ".h5", ".hdf5", ".states"):
        raise ValueError(f"{path} is not an .npz archive, an HDF5 file or a state file")
    if observation is not None:
        raise ValueError(f"--observation does not apply to {path}: a CSV's obs_* columns are read")
    return table.read(path)
