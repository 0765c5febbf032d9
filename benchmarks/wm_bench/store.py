"""A run's folder. Each cell is stored whole or not at all, so a run can stop anywhere.

run.json       the format's version, and each experiment's full settings
cells/         one JSON file a cell: metrics, per-task outcomes, figures' details, device, versions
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
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import filelock

from wm_bench.cell import Cell, Outcome
from wm_bench.rows import Rows

FORMAT_VERSION = 1
FORMULA = ("=", "+", "-", "@", "\t", "\r")
ROW_PARTS = ("metrics", "details", "per_task")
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
        if (found := manifest.get("format_version")) != FORMAT_VERSION:
            raise ValueError(
                f"{self.folder} has run format {found}; this release reads format {FORMAT_VERSION}"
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
            for part in (".", "cells", "checkpoints", "failures", "snapshots"):
                for left in (self.folder / part).glob(".*.[0-9]*.partial"):
                    left.unlink()
            yield

    def holds(self, name: str, settings: Any) -> bool:
        """Whether the folder has the experiment, with these settings as far as it records them."""
        stored = self.experiments().get(name) if self._manifest.exists() else None
        return stored is not None and not any(differences(stored["settings"], _as_json(settings)))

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
            wanted, stored = _as_json(values), experiments.get(name)
            if stored and self._has_work(f"{name}_*"):
                usual = _as_json((unchanged or settings)[name])
                if found := list(differences(stored["settings"], wanted, usual)):
                    raise ValueError(
                        f"{self.folder} holds {name} with other settings, from the preset "
                        f"{stored['preset']} ({'; '.join(found[:3])}); use another --out"
                    )
                experiments[name]["settings"] = wanted
            else:
                experiments[name] = {"preset": preset, "settings": wanted}
            for objective, digest in (digests or {}).items():
                known = experiments[name].setdefault("objectives", {})
                for other in known:
                    clash = other.lower() == objective.lower()
                    same = (other, known[other]) == (objective, digest)
                    if clash and not same and self._has_work(f"{name}*_{other}_full_*"):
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
        for variant, control in outcome.controls.items():
            self.add(replace(cell, variant=variant), control, device, packages)
        if outcome.checkpoint is not None:
            write_whole(
                self.folder / "checkpoints" / f"{cell.name}.safetensors", outcome.checkpoint
            )
        record = {"cell": asdict(cell), "metrics": outcome.metrics, "per_task": outcome.per_task}
        record |= {"details": outcome.details, "device": device}
        _write_json(self._path(cell), record | {"versions": packages or versions()})
        self._path(cell, "failures").unlink(missing_ok=True)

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
        records = self._records("cells")
        return Rows(
            *({cell: own.get(part, {}) for cell, own in records.items()} for part in ROW_PARTS)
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

    def _has_work(self, pattern: str) -> bool:
        return any(any((self.folder / part).glob(pattern)) for part in ("cells", "snapshots"))

    def _records(self, part: str) -> dict[Cell, dict[str, Any]]:
        """In the order of their cells."""
        records = {}
        for path in (self.folder / part).glob("[!.]*.json"):
            record = _read_json(path)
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


def _as_json(settings: Any) -> dict[str, Any]:
    return json.loads(json.dumps(asdict(settings)))


def differences(stored: Any, wanted: Any, usual: Any = None, path: str = "") -> Iterator[str]:
    """Between two sets of settings. One that `stored` lacks counts as it is in `usual`."""
    if isinstance(stored, dict) and isinstance(wanted, dict):
        usual = usual or wanted
        for key, value in (usual | stored).items():
            yield from differences(value, wanted.get(key), usual.get(key), f"{path}.{key}")
    elif stored != wanted:
        yield f"{path[1:]} is {stored} there and {wanted} here"


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _write_json(path: Path, contents: dict[str, Any]) -> None:
    write_whole(path, json.dumps(contents, indent=1).encode())
