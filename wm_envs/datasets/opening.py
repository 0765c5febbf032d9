"""Which layout a file or a folder has, by its contents."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from wm_envs.datasets import folder, hdf5, lerobot, minari, names, npz, states, zarr_store
from wm_envs.datasets.choice import Choice
from wm_envs.datasets.layout import Layout
from wm_envs.datasets.storage.files import check_here

BINARY = (".npz", ".npy", ".h5", ".hdf5", ".states", ".zip", ".parquet")
PICKLED = (".pkl", ".pickle", ".pt", ".pth", ".joblib")
UNREAD = {
    "RLDS (TFRecord)": ("*.tfrecord*", "*.array_record*"),
    "Lance": ("*.lance", "*.manifest"),
    "a ROS bag": ("*.bag", "*.mcap", "*.db3"),
    "WebDataset": ("*.tar",),
    "Arrow": ("*.arrow", "*.feather"),
    "MATLAB's format": ("*.mat",),
    "JSON": ("*.jsonl", "*.ndjson"),
    "a workbook": ("*.xlsx", "*.xls", "*.ods"),
    "plain video": ("*.mp4", "*.avi", "*.mkv", "*.mov"),
}
"""Layouts that are not read, by their files' names."""
MOST_FILES = 2_000


def layout_of(path: Path, choice: Choice) -> Layout:
    return _folder(path, choice) if path.is_dir() else _file(path, choice)


def _folder(path: Path, choice: Choice) -> Layout:
    if (path / "meta" / "info.json").exists():
        return lerobot.LeRobot(path, choice)
    if (path / "data" / "metadata.json").exists() or (path / "main_data.hdf5").exists():
        return minari.MinariFolder(path, choice)
    if any((path / name).exists() for name in zarr_store.MARKS):
        return zarr_store.read(path, choice)
    if files := folder.files_of(path):
        return folder.read(path, files, choice)
    if (path / "metadata.json").exists() and any(path.glob("*/part-*")):  # In Arrow files.
        return minari.MinariFolder(path, choice)
    _refuse_unread(path, [path, *islice(path.rglob("*"), MOST_FILES)])
    inside = sorted(own.name for own in path.iterdir())
    raise ValueError(
        f"{path} is no log: it has no meta/info.json (LeRobot), data/metadata.json (Minari), "
        f".zgroup (zarr), or npz or HDF5 files. It has {names.listed(inside)}"
    )


def _file(path: Path, choice: Choice) -> Layout:
    with path.open("rb") as file:
        start = file.read(len(states.MAGIC))
    check_here(path)
    if start.startswith(hdf5.MAGIC):
        return hdf5.read(path, choice)
    if start.startswith(states.MAGIC):
        return states.StateFile(path, choice)
    if start.startswith(npz.NPY_MAGIC):
        return npz.read_npy(path, choice)
    _refuse_unread(path, [path])
    if path.suffix.lower() in PICKLED or b"\x80\x02" <= start[:2] <= b"\x80\x05":
        raise ValueError(f"{path} is a pickle, which is never loaded; save its arrays as .npz")
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        if zarr_store.is_zipped(path):
            return zarr_store.read(path, choice)
        if folder.is_dreamers(npz.contents(path)[0]):
            return folder.read(path, [path], choice)
        return npz.read(path, choice)
    is_parquet = start.startswith(b"PAR1")
    if not is_parquet and (path.suffix.lower() in BINARY or states.MAGIC.startswith(start)):
        raise ValueError(f"{path} is empty or truncated, or is not what its name says")
    from wm_envs.datasets.table import loading  # It loads pandas, which is slow to import.

    return loading.read_parquet(path, choice) if is_parquet else loading.read_text(path, choice)


def _refuse_unread(path: Path, files: Iterable[Path]) -> None:
    spelt = [Path(file.name.lower() or "_") for file in files]
    for kind, patterns in UNREAD.items():
        if any(file.match(pattern) for file in spelt for pattern in patterns):
            raise ValueError(
                f"{path} is stored as {kind}, which is not read; save it as CSV, parquet, npz or "
                "HDF5, or as a LeRobot dataset"
            )
