"""The state file: a few numbers a step, from which frames are drawn when they are needed.

It is the line `wm-envs states`, one line of JSON with the format's version and the `Recipe`, and
then one `Recipe.record` for each episode.
"""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from wm_envs.datasets.episode import FORMAT_VERSION, Dataset, Episode
from wm_envs.datasets.recipe import Recipe

MAGIC = b"wm-envs states\n"


def write(recipe: Recipe, path: Path, records: Iterable[np.void], destination: Path) -> None:
    header = json.dumps({"format_version": FORMAT_VERSION, "recipe": json.loads(recipe.to_json())})
    with path.open("wb") as file:
        file.write(MAGIC + header.encode() + b"\n")
        file.writelines(record.tobytes() for record in records)


class StateFile(Dataset):
    """`records` maps the file into memory, so any step of any episode is cheap to reach."""

    recipe: Recipe

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            file.seek(len(MAGIC))
            line, offset = file.readline(10_000), file.tell()
        try:
            header = json.loads(line)
        except ValueError:
            raise ValueError(f"{path} is truncated or damaged within its header") from None
        self._check_version(header.get("format_version"))
        self.recipe = Recipe(**header["recipe"])
        expected, found = offset + self.recipe.bytes_at_least("states"), path.stat().st_size
        if found != expected:
            fault = "truncated" if found < expected else "damaged"
            raise ValueError(f"{path} is {fault}: it has {found:,} bytes in place of {expected:,}")
        self.records = np.memmap(path, self.recipe.record, "r", offset)

    def __len__(self) -> int:
        return len(self.records)

    def _load(self, number: int) -> Episode:
        return self.recipe.episode(self.records[number])
