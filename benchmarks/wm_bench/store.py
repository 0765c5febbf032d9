"""A run's folder. Each cell is stored whole or not at all, so a run can stop anywhere.

run.json       the format's version, and each experiment's full settings
cells/         one JSON file a cell: metrics, per-task outcomes, device, versions
details/       what figures need of a cell. It is large, and read only for the cells that are drawn
failures/      the error of each cell that failed, until it succeeds
snapshots/     trainings under way, until their cell ends
checkpoints/   one safetensors file a trained model
results.csv    every metric of every cell, written anew from cells/
"""

import csv
import io
import json
import os
import platform
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import filelock

from wm_bench.cell import Cell, Outcome
from wm_bench.recorded import as_json, describe, differences, filled
from wm_bench.rows import Rows

FORMAT_VERSION = 2
"""Format 1 had the details within cells/, where they are still looked for."""
FORMULA = ("=", "+", "-", "@", "\t", "\r")
PACKAGES = ("wm-envs", "gymnasium", "numba", "numpy", "torch")


def write_whole(path: Path, contents: bytes) -> None:
    """Readers find the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(
            error.errno, f"{error.strerror}, so this was not written", str(path)
        ) from None
    finally:
        partial.unlink(missing_ok=True)


def csv_bytes(lines: Iterable[Sequence[Any]]) -> bytes:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{each}" if type(each) is str and each.startswith(FORMULA) else each for each in line]
        for line in lines
    )
    return text.getvalue().encode()


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._manifest = folder / "run.json"

    def experiments(self) -> dict[str, dict[str, Any]]:
        """The preset and the settings of each experiment in the folder."""
        if not self._manifest.exists():
            raise ValueError(f"{self.folder} is not a run's folder: it has no run.json")
        manifest = _read_json(self._manifest)
        if (found := manifest.get("format_version")) not in (1, FORMAT_VERSION):
            raise ValueError(
                f"{self.folder} has run format {found}; this release reads up to {FORMAT_VERSION}"
            )
        return manifest["experiments"]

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

    def holds(self, name: str, settings: Any) -> bool:
        """Whether the folder has the experiment, with these settings as far as it records them."""
        stored = self.experiments().get(name) if self._manifest.exists() else None
        wanted = as_json(settings)
        return stored is not None and not differences(filled(stored["settings"], wanted), wanted)

    def begin(
        self,
        preset: str,
        settings: Mapping[str, Any],
        unchanged: Mapping[str, Any] | None = None,
        digests: Mapping[str, str] | None = None,
    ) -> None:
        """Record each experiment's settings, unless the folder has cells made with other ones.

        A setting that the folder lacks is newer than its cells, and counts as it is in
        `unchanged`: the presets, before any change of the user's. `digests` are those of the
        files of the user's objectives.
        """
        if self._manifest.exists():
            experiments = self.experiments()
        else:
            experiments = {}
            for name in ("results.csv", "report.html"):
                if (self.folder / name).exists():
                    raise ValueError(
                        f"{self.folder} holds a {name} that is not from a run; use another --out"
                    )
        for name, values in settings.items():
            wanted, stored = as_json(values), experiments.get(name)
            usual = as_json((unchanged or settings)[name])
            found = differences(filled(stored["settings"], usual), wanted) if stored else []
            if stored and not found and self._files(f"{name}_"):
                stored["settings"] = wanted
            elif stored and not self._start_over(f"{name}_"):
                raise ValueError(
                    f"{self.folder} holds {name} with other settings, from the preset "
                    f"{stored['preset']} ({describe(found, 'there', 'here')}); use another --out"
                )
            else:
                experiments[name] = {"preset": preset, "settings": wanted}
            for objective, digest in (digests or {}).items():
                known = experiments[name].setdefault("objectives", {})
                for other in known:
                    clash = other.lower() == objective.lower()
                    same = (other, known[other]) == (objective, digest)
                    if clash and not same and not self._start_over(f"{name}_([^_]+_)?{other}_full"):
                        raise ValueError(
                            f"{self.folder} holds {name} with another version of {other}'s file; "
                            "use another --out"
                        )
                known[objective] = digest
        _write_json(self._manifest, {"format_version": FORMAT_VERSION, "experiments": experiments})

    def has(self, cell: Cell) -> bool:
        return self._path(cell).exists()

    def add(
        self, cell: Cell, outcome: Outcome, device: str, packages: Mapping[str, str] | None = None
    ) -> None:
        """The cell's own file is written last, so a cell that is there has all its parts."""
        shared = {"device": device, "versions": packages or versions()}
        for variant, control in outcome.controls.items():
            self._add(replace(cell, variant=variant), control, shared | {"control_of": cell.name})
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
        _write_json(self._path(cell, "failures"), record)

    def failures(self) -> dict[Cell, str]:
        """The error of each cell that has failed, and not succeeded since."""
        found = self._records("failures").items()
        return {cell: record["error"] for cell, record in found if not self.has(cell)}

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
        return Rows(
            {cell: own["metrics"] for cell, own in records.items()},
            _Details(self.folder / "details", records),
            {cell: own.get("per_task", ()) for cell, own in records.items()},
        )

    def write_csv(self) -> None:
        lines = [
            (*vars(cell).values(), *metric)
            for cell, metrics in self.rows().metrics.items()
            for metric in metrics.items()
        ]
        header = [*(field.name for field in fields(Cell)), "metric", "value"]
        write_whole(self.folder / "results.csv", csv_bytes([header, *lines]))

    def _path(self, cell: Cell, part: str = "cells") -> Path:
        return self.folder / part / f"{cell.name}.json"

    def _snapshots(self, job: str) -> list[Path]:
        return [*(self.folder / "snapshots").glob(f"{job}.*.pt")]

    def _files(self, start: str) -> list[Path]:
        """The cells and snapshots whose names start with that regular expression."""
        paths = (path for part in ("cells", "snapshots") for path in (self.folder / part).glob("*"))
        return [path for path in paths if re.match(start, path.name)]

    def _start_over(self, start: str) -> bool:
        """Whether those files are only the snapshots of cells that failed. If so, they go."""
        paths, failed = self._files(start), {cell.name for cell in self.failures()}
        if any(path.name.rsplit(".", 2)[0] not in failed or path.suffix != ".pt" for path in paths):
            return False
        for path in paths:
            path.unlink()
        return True

    def _records(self, part: str) -> dict[Cell, dict[str, Any]]:
        """In the order of their cells."""
        records = {}
        for path in (self.folder / part).glob("[!.]*.json"):
            record = _read_json(path)
            records[Cell(**record["cell"])] = record
        return dict(sorted(records.items(), key=lambda pair: [*vars(pair[0]).values()]))


class _Details(Mapping[Cell, Mapping[str, Any]]):
    """Reads a cell's when they are asked for."""

    def __init__(self, folder: Path, records: Mapping[Cell, Mapping[str, Any]]) -> None:
        self.folder, self.records = folder, records

    def __getitem__(self, cell: Cell) -> Mapping[str, Any]:
        path = self.folder / f"{cell.name}.json"
        return _read_json(path) if path.exists() else self.records[cell].get("details", {})

    def __iter__(self) -> Iterator[Cell]:
        return iter(self.records)

    def __len__(self) -> int:
        return len(self.records)


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: _version(name) for name in PACKAGES}


def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:  # A cluster's node is sent our code, and needs no install of it.
        return "not installed"


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _write_json(path: Path, contents: dict[str, Any]) -> None:
    write_whole(path, json.dumps(contents, indent=1).encode())
