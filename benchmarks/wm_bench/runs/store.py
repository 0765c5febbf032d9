"""A run's folder. Each cell is stored whole or not at all, so a run can stop anywhere.

run.json       the format's version, and the settings: see `Manifest`
cells/         one JSON file a cell: metrics, per-task outcomes, device, versions
details/       what figures need of a cell. It is large, and read only for the cells that are drawn
failures/      the error of each cell that failed, until it succeeds
snapshots/     trainings under way, until their cell ends
checkpoints/   one safetensors file a trained model
results.csv    every metric of every cell, written anew from cells/
"""

import json
import platform
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import filelock

from wm_bench.runs.cell import Cell, Outcome
from wm_bench.runs.files import read_json, write_json, write_whole
from wm_bench.runs.rows import Lazy, Rows

PACKAGES = ("wm-envs", "gymnasium", "numba", "numpy", "torch")


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps a second runner out. The system frees the lock however its holder ends."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.folder / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise ValueError(f"another run is writing to {self.folder}") from None
        with lock:
            for part in (".", "cells", "checkpoints", "details", "failures", "snapshots"):
                for left in (self.folder / part).glob(".*.[0-9]*.partial"):
                    left.unlink()
            yield

    def has(self, cell: Cell) -> bool:
        return self._path(cell).exists()

    def has_work(self, start: str) -> bool:
        """Whether names that start with that regular expression have a cell, or a snapshot of
        one that has not failed."""
        failed = {cell.name for cell in self.failures()}
        return any(
            path.suffix != ".pt" or path.name.rsplit(".", 2)[0] not in failed
            for path in self._files(start)
        )

    def discard(self, start: str) -> None:
        for path in self._files(start):
            path.unlink()

    def add(
        self, cell: Cell, outcome: Outcome, device: str, packages: Mapping[str, str] | None = None
    ) -> None:
        """The cell's own file is written last, so a cell that is there has all its parts."""
        shared = {"device": device, "versions": packages or versions()}
        for variant, control in outcome.controls.items():
            own = replace(cell, variant=variant).joined(cell.swept)
            self._add(own, control, shared | {"control_of": cell.name})
        self._add(cell, outcome, shared)
        self._path(cell, "failures").unlink(missing_ok=True)

    def _add(self, cell: Cell, outcome: Outcome, more: dict[str, Any]) -> None:
        if outcome.checkpoint is not None:
            write_whole(
                self.folder / "checkpoints" / f"{cell.name}.safetensors", outcome.checkpoint
            )
        if outcome.details:
            write_whole(self._path(cell, "details"), json.dumps(outcome.details).encode())
        record = {"cell": asdict(cell), "metrics": outcome.metrics, "per_task": outcome.per_task}
        write_whole(self._path(cell), json.dumps(record | more).encode())

    def add_failure(self, cell: Cell, error: str, traceback: str) -> None:
        record = {"cell": asdict(cell), "error": error, "traceback": traceback}
        write_json(self._path(cell, "failures"), record)

    def failures(self) -> dict[Cell, str]:
        """The error of each cell that has failed, and not succeeded since."""
        found = self._records("failures").items()
        return {cell: record["error"] for cell, record in found if not self.has(cell)}

    def traceback(self, cell: Cell) -> str:
        """Of a cell that has failed."""
        return read_json(self._path(cell, "failures"))["traceback"]

    def add_snapshot(self, job: str, number: int, contents: bytes) -> None:
        write_whole(self.folder / "snapshots" / f"{job}.{number}.pt", contents)

    def snapshots(self, job: str) -> dict[int, bytes]:
        return {int(path.suffixes[-2][1:]): path.read_bytes() for path in self._snapshots(job)}

    def drop_snapshots(self, job: str) -> None:
        for path in self._snapshots(job):
            path.unlink()

    def rows(self) -> Rows:
        """A control counts only once its cell is there."""
        records = self._records("cells")
        names = {None, *(cell.name for cell in records)}
        records = {cell: own for cell, own in records.items() if own.get("control_of") in names}

        def details(cell: Cell) -> Mapping[str, Any]:
            path = self._path(cell, "details")
            return read_json(path) if path.exists() else records[cell].get("details", {})

        return Rows(
            {cell: own["metrics"] for cell, own in records.items()},
            Lazy(records, details),
            {cell: own.get("per_task", ()) for cell, own in records.items()},
        )

    def write_csv(self) -> None:
        write_whole(self.folder / "results.csv", self.rows().csv())

    def _path(self, cell: Cell, part: str = "cells") -> Path:
        return self.folder / part / f"{cell.name}.json"

    def _snapshots(self, job: str) -> list[Path]:
        return [*(self.folder / "snapshots").glob(f"{job}.*.pt")]

    def _files(self, start: str) -> list[Path]:
        """The cells and snapshots whose names start with that regular expression."""
        paths = (path for part in ("cells", "snapshots") for path in (self.folder / part).glob("*"))
        return [path for path in paths if re.match(start, path.name)]

    def _records(self, part: str) -> dict[Cell, dict[str, Any]]:
        """In the order of their cells."""
        records = {}
        for path in (self.folder / part).glob("[!.]*.json"):
            record = read_json(path)
            records[Cell(**record["cell"])] = record
        return dict(sorted(records.items(), key=lambda pair: [*vars(pair[0]).values()]))


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: _version(name) for name in PACKAGES}


def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:  # A cluster's node is sent our code, and needs no install of it.
        return "not installed"
