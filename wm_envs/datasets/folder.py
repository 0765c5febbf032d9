"""A folder of npz or HDF5 files: one for each episode, or the chunks of DreamerV3's replay."""

import re
from pathlib import Path

import numpy as np

from wm_envs.datasets import hdf5, names, npz
from wm_envs.datasets.arrays import episodes, known
from wm_envs.datasets.arrays.parts import Parts
from wm_envs.datasets.choice import Choice
from wm_envs.datasets.layout import Layout
from wm_envs.datasets.storage.views import Arrays

SUFFIXES = (".npz", ".h5", ".hdf5")
CHUNK = re.compile(r"\w+-(?P<id>\w+)-(?P<successor>\w+)-(?P<rows>\d+)\.npz")
"""The name of a file of DreamerV3."""


def files_of(path: Path) -> list[Path]:
    found = [own.name for own in path.iterdir() if own.suffix.lower() in SUFFIXES]
    return [path / name for name in names.in_order(found) if not name.startswith(".")]


def is_dreamers(arrays: Arrays) -> bool:
    """One episode or chunk, with a row for each step in every array."""
    flags = arrays.get("is_first", arrays.get("discount"))
    if flags is None or flags.shape[1:] not in ((), (1,)) or "action" not in arrays:
        return False
    bounded = names.among(arrays, [*names.EPISODES, *known.TITLES, "step_type"])
    return not bounded and arrays["action"].shape[0] == flags.shape[0]


def read(path: Path, files: list[Path], choice: Choice) -> Layout:
    parent, parts = files[0].parent, [file.name for file in files]

    def open_part(name: str) -> Arrays:
        if name.lower().endswith(".npz"):
            return npz.contents(parent / name)[0]
        return hdf5.contents(hdf5.opened(parent / name))[0]

    first = open_part(parts[0])
    chunks = [match for name in parts if (match := CHUNK.fullmatch(name))]
    if is_dreamers(first) and len(chunks) == len(parts):
        chunks, follows = _chained(chunks)
        counts = [int(chunk["rows"]) for chunk in chunks]
        log = Parts(path, known.DREAMER_V3, [c[0] for c in chunks], open_part, choice, counts)
        log.lines = np.add.reduceat(counts, np.flatnonzero(~follows))
        log.reward_after = True
        episodes.arrange(log, choice)
    else:
        log = Parts(path, "a file for each episode", parts, open_part, choice)
        episodes.arrange(log, choice)
        known.recognise(log, first)
    return log


def _chained(chunks: list[re.Match]) -> tuple[list[re.Match], np.ndarray]:
    """Each env's chunks in their order, and whether each follows the one before.

    A chunk that was saved before it was full is there twice.
    """
    left = {
        chunk["id"]: chunk
        for chunk in sorted(chunks, key=lambda c: (int(c["rows"]), c["successor"]))
    }
    successors = {chunk["successor"] for chunk in left.values()}
    ordered, follows = [], []
    for head in sorted(left.values(), key=lambda chunk: (chunk["id"] in successors, chunk[0])):
        name, linked = head["id"], False
        while name in left:
            ordered.append(chunk := left.pop(name))
            follows.append(linked)
            name, linked = chunk["successor"], True
    return ordered, np.array(follows)
