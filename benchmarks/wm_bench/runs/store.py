"""A run's folder. Each cell is stored whole or not at all, so a run can stop anywhere.

run.json       the format's version, and the settings: see `Manifest`
cells/         one JSON file a cell: metrics, per-task outcomes, device, versions, and the
               settings that it used
details/       what figures need of a cell. It is large, and read only for the cells that are drawn
failures/      the error of each cell that failed, until it succeeds
snapshots/     trainings under way, until their cell ends
checkpoints/   one safetensors file a trained model
damaged/       files that were found damaged, and set aside
results.csv    every metric of every cell, written anew from cells/
"""

import json
import platform
import re
import warnings
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import filelock

from wm_agents.files import numbered, write_whole
from wm_bench.cell import Cell, Outcome
from wm_bench.measures.thresholds import with_leaves
from wm_bench.runs import records
from wm_bench.runs.files import read_json, write_json
from wm_bench.runs.rows import Lazy, Rows

PACKAGES = ("wm-envs", "gymnasium", "numba", "numpy", "torch")
UNKNOWN = "not installed"
"""In place of a version."""


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self.page = folder, folder / "report.html"
        self._partial: set[Cell] = set()
        """Cells that `mend` found to have lost a part."""

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps a second runner out. The system frees the lock however its holder ends."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.folder / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise ValueError(f"another run is writing to {self.folder}") from None
        with lock:
            for kind in (".", "cells", "checkpoints", "details", "failures", "snapshots"):
                for left in (self.folder / kind).glob(".*.[0-9]*.partial"):
                    left.unlink()
            yield

    def path(self, cell: Cell, kind: str = "cells") -> Path:
        return self.folder / kind / f"{cell.name}.json"

    def checkpoint(self, cell: Cell) -> Path:
        return self.path(cell, "checkpoints").with_suffix(".safetensors")

    def has(self, cell: Cell) -> bool:
        return cell not in self._partial and self.path(cell).exists()

    def mend(self) -> Iterator[str]:
        """Set damaged files aside, so that their cells are made again, and say so."""
        sound, damaged = self._read("cells")
        for error, path in self._read("failures")[1] + damaged:
            yield self.set_aside(path, error)
        names = {cell.name for cell in sound}
        for cell, record in sound.items():
            path, size = self.path(cell, "details"), record.get("details_file", {}).get("bytes")
            if size and path.exists() and path.stat().st_size != size:
                self._partial.add(cell)
                yield self.set_aside(path, f"{path} is damaged: it should have {size:,} bytes")
            elif lost := [name for name in record.get("controls", ()) if name not in names]:
                self._partial.add(cell)
                yield f"{cell.name} has lost its control {lost[0]}, and is made again if asked for"

    def set_aside(self, path: Path, cause: str) -> str:
        """Returns what to tell the user."""
        (folder := self.folder / "damaged" / path.parent.name).mkdir(parents=True, exist_ok=True)
        path.rename(next(place for place in numbered(folder / path.name) if not place.exists()))
        return f"{cause}. It is set aside in {folder}, and is made again if the run asks for it"

    def stamps(self, part: str = "") -> dict[Cell, dict[str, Any]]:
        """What made each sound cell, or each of one part. A control goes by its cell."""
        return {
            cell: own.get("made_with", {})
            for cell, own in self._read("cells", part)[0].items()
            if part in ("", cell.part) and "control_of" not in own
        }

    def devices(self) -> dict[Cell, str]:
        """The kind on which each sound cell ran."""
        sound = self._read("cells")[0]
        return {cell: str(own["device"]) for cell, own in sound.items() if "device" in own}

    def releases(self) -> dict[Cell, str]:
        """The version of this package that made each sound cell."""
        sound = self._read("cells")[0].items()
        return {cell: own.get("versions", {}).get("wm-envs", UNKNOWN) for cell, own in sound}

    def has_work(self, start: str) -> bool:
        """Whether names that start with that regular expression have a cell, or are training."""
        return any(self._files("cells", start)) or self.is_training(start)

    def is_training(self, start: str) -> bool:
        """Whether any of those names has a snapshot, and has not failed."""
        failed = {cell.name for cell in self.failures()}
        return any(
            own.name.rsplit(".", 2)[0] not in failed for own in self._files("snapshots", start)
        )

    def discard(self, start: str) -> None:
        """The cells and snapshots of those names."""
        for path in [*self._files("cells", start), *self._files("snapshots", start)]:
            path.unlink()

    def add(
        self,
        cell: Cell,
        outcome: Outcome,
        device: str,
        packages: Mapping[str, str] | None = None,
        stamp: Mapping[str, Any] | None = None,
        control_of: Cell | None = None,
    ) -> None:
        """The cell's own file is written last, so a cell that is there has all its parts."""
        shared: dict[str, Any] = {
            "device": device,
            "versions": packages or versions(),
            "made_with": stamp or {},
        }
        controls = []
        if control_of:
            shared["control_of"] = control_of.name
        for variant, control in outcome.controls.items():
            controls.append((own := cell.control(variant)).name)
            self._add(own, control, shared | {"control_of": cell.name})
        self._add(cell, outcome, shared | {"controls": controls})
        self._partial.discard(cell)
        self.path(cell, "failures").unlink(missing_ok=True)

    def _add(self, cell: Cell, outcome: Outcome, more: dict[str, Any]) -> None:
        if outcome.checkpoint is not None:
            write_whole(self.checkpoint(cell), outcome.checkpoint)
        if outcome.details:
            write_whole(self.path(cell, "details"), own := json.dumps(outcome.details).encode())
            more = more | {"details_file": {"bytes": len(own), "crc32": zlib.crc32(own)}}
        record = {"cell": asdict(cell), "metrics": outcome.metrics, "per_task": outcome.per_task}
        write_whole(self.path(cell), json.dumps(record | more).encode())

    def add_failure(self, cell: Cell, error: str, traceback: str) -> None:
        record = {"cell": asdict(cell), "error": error, "traceback": traceback}
        write_json(self.path(cell, "failures"), record)

    def failures(self) -> dict[Cell, str]:
        """The error of each cell that has failed, and not succeeded since."""
        found = self._read("failures")[0].items()
        return {cell: record["error"] for cell, record in found if not self.has(cell)}

    def traceback(self, cell: Cell) -> str:
        """Of a cell that has failed."""
        return read_json(self.path(cell, "failures"))["traceback"]

    def add_snapshot(self, job: str, number: int, contents: bytes) -> None:
        write_whole(self.folder / "snapshots" / f"{job}.{number}.pt", contents)

    def snapshots(self, job: str) -> dict[int, Path]:
        """By the number of the training."""
        paths = (self.folder / "snapshots").glob("*.pt")
        found = ((re.fullmatch(rf"{re.escape(job)}\.(\d+)\.pt", path.name), path) for path in paths)
        return {int(match[1]): path for match, path in found if match}

    def drop_snapshots(self, job: str) -> None:
        for path in self.snapshots(job).values():
            path.unlink()

    def rows(self) -> Rows:
        """A control counts only once its cell is there."""
        found, damaged = self._read("cells")
        for error, _ in damaged:
            raise ValueError(f"{error}. Run the run's command again, which sets it aside")
        names = {None, *(cell.name for cell in found)}
        found = {cell: own for cell, own in found.items() if own.get("control_of") in names}
        return Rows(
            with_leaves({cell: own["metrics"] for cell, own in found.items()}),
            Lazy(found, lambda cell: self._details(cell, found[cell])),
            {cell: own.get("per_task", ()) for cell, own in found.items()},
        )

    def write_csv(self) -> None:
        write_whole(self.folder / "results.csv", self.rows().csv())

    def _details(self, cell: Cell, record: records.Record) -> Mapping[str, Any]:
        path, check = self.path(cell, "details"), record.get("details_file", {}).get("crc32")
        if not path.exists() and check is None:
            return record.get("details", {})
        with suppress(ValueError, FileNotFoundError):
            if check in (None, zlib.crc32(path.read_bytes())):
                return read_json(path)
        warnings.warn(
            f"{path} is {'damaged' if path.exists() else 'missing'}, so the figures that need it "
            f"are left out. To get them, delete {self.path(cell)} and run again",
            stacklevel=1,
        )
        return {}

    def _files(self, kind: str, start: str) -> Iterator[Path]:
        return (path for path in (self.folder / kind).glob("*") if re.match(start, path.name))

    def _read(
        self, kind: str, start: str = ""
    ) -> tuple[dict[Cell, records.Record], list[tuple[str, Path]]]:
        """The sound files in the order of their cells, and the others with their faults."""
        sound, damaged = [], []
        for path in (self.folder / kind).glob(f"{start or '[!.]'}*.json"):
            try:
                sound.append(records.read(path))
            except ValueError as error:
                damaged.append((str(error), path))
        return dict(sorted(sound, key=lambda pair: [*vars(pair[0]).values()])), sorted(damaged)


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version_of(name) for name in PACKAGES}


def version_of(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:  # A cluster's node is sent our code, and needs no install of it.
        return UNKNOWN
