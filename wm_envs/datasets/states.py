"""The state file: a few numbers a step, from which frames are drawn when they are needed.

It is the line `wm-envs states`, one line of JSON with the format's version and the `Recipe`, and
then one `Recipe.record` for each episode.
"""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from wm_envs.datasets.choice import Choice
from wm_envs.datasets.layout import FORMAT_VERSION, Column, Layout, check_version
from wm_envs.datasets.recipe import Recipe

MAGIC = b"wm-envs states\n"


def write(recipe: Recipe, path: Path, records: Iterable[np.void], destination: Path) -> None:
    if not recipe.is_complete:
        raise ValueError(
            "a state file holds no frames, and so would be lost with your nuisance's class or "
            "pictures; choose the format hdf5 or minari"
        )
    header = json.dumps({"format_version": FORMAT_VERSION, "recipe": json.loads(recipe.to_json())})
    with path.open("wb") as file:
        file.write(MAGIC + header.encode() + b"\n")
        file.writelines(record.tobytes() for record in records)


class StateFile(Layout):
    """`records` maps the file into memory, so any step of any episode is cheap to reach."""

    title, last_action = "a state file", False
    recipe: Recipe

    def __init__(self, path: Path, choice: Choice) -> None:
        super().__init__(path)
        with path.open("rb") as file:
            file.seek(len(MAGIC))
            line, offset = file.readline(10_000), file.tell()
        try:
            header = json.loads(line)
            check_version(path, header["format_version"])
            self.recipe = Recipe(**header["recipe"], stored=True)
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError):
            raise ValueError(f"{path} is truncated or damaged within its header") from None
        expected, found = offset + self.recipe.bytes_at_least("states"), path.stat().st_size
        if found != expected:
            fault = "truncated" if found < expected else "damaged"
            raise ValueError(f"{path} is {fault}: it has {found:,} bytes in place of {expected:,}")
        self.records = np.memmap(path, self.recipe.record, "r", offset)
        self.lengths = np.full(len(self.records), self.recipe.steps)
        self.columns = {"pixels": Column(self.recipe.renderer.background.shape, np.dtype(np.uint8))}
        for name in ("state", "action"):
            stored = self.recipe.record[f"{name}s"]
            self.columns[name] = Column(stored.shape[1:], stored.base)
        self.choose(choice, ["pixels", "state"], ["action"])

    def rows(self, column: str, episode: int, first: int, stop: int) -> np.ndarray:
        record = self.records[episode]
        values = np.array(record["actions" if column == "action" else "states"][first:stop])
        if column == "pixels":
            return self.recipe.renderer(values, record["colours"][first:stop])
        return values
