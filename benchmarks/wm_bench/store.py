"""A run's folder. Each cell is stored whole or not at all, so a run can stop anywhere.

run.json       the format's version, and each experiment's full settings
cells/         one JSON file a cell: metrics, per-task outcomes, figures' details, device, versions
checkpoints/   one safetensors file a trained model
results.csv    every metric of every cell, written anew from cells/
"""

import csv
import io
import json
import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, astuple, fields, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock

from wm_bench.cell import Cell, Outcome
from wm_bench.rows import Rows

FORMAT_VERSION = 1
PACKAGES = ("wm-envs", "gymnasium", "numba", "numpy", "torch")


def write_whole(path: Path, contents: bytes) -> None:
    """Readers find the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    with partial.open("wb") as file:
        file.write(contents)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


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
            yield

    def holds(self, name: str, settings: Any) -> bool:
        """Whether the folder has the experiment, with these settings as far as it records them."""
        stored = self.experiments().get(name) if self._manifest.exists() else None
        return stored is not None and not any(_differences(stored["settings"], _as_json(settings)))

    def begin(
        self, preset: str, settings: Mapping[str, Any], unchanged: Mapping[str, Any] | None = None
    ) -> None:
        """Record each experiment's settings, unless the folder has cells made with other ones.

        A setting that the folder lacks is newer than its cells, and counts as it is in
        `unchanged`: the presets, before any change of the user's.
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
            if stored and any((self.folder / "cells").glob(f"{name}_*.json")):
                usual = _as_json((unchanged or settings)[name])
                if differences := list(_differences(stored["settings"], wanted, usual)):
                    raise ValueError(
                        f"{self.folder} holds {name} with other settings, from the preset "
                        f"{stored['preset']} ({'; '.join(differences[:3])}); use another --out"
                    )
                experiments[name]["settings"] = wanted
            else:
                experiments[name] = {"preset": preset, "settings": wanted}
        _write_json(self._manifest, {"format_version": FORMAT_VERSION, "experiments": experiments})

    def has(self, cell: Cell) -> bool:
        return self._path(cell).exists()

    def add(self, cell: Cell, outcome: Outcome, device: str) -> None:
        """The cell's own file is written last, so a cell that is there has all its parts."""
        for variant, control in outcome.controls.items():
            self.add(replace(cell, variant=variant), control, device)
        if outcome.checkpoint is not None:
            write_whole(
                self.folder / "checkpoints" / f"{cell.name}.safetensors", outcome.checkpoint
            )
        record = {"cell": asdict(cell), "metrics": outcome.metrics, "per_task": outcome.per_task}
        record |= {"details": outcome.details, "device": device, "versions": _versions()}
        _write_json(self._path(cell), record)

    def rows(self) -> Rows:
        found = map(_read_json, (self.folder / "cells").glob("[!.]*.json"))
        records = {Cell(**record["cell"]): record for record in found}
        cells = sorted(records, key=astuple)
        return Rows(
            {cell: records[cell]["metrics"] for cell in cells},
            {cell: records[cell].get("details", {}) for cell in cells},
        )

    def write_csv(self) -> None:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow([*(field.name for field in fields(Cell)), "metric", "value"])
        for cell, metrics in self.rows().metrics.items():
            writer.writerows([*astuple(cell), *metric] for metric in metrics.items())
        write_whole(self.folder / "results.csv", text.getvalue().encode())

    def _path(self, cell: Cell) -> Path:
        return self.folder / "cells" / f"{cell.name}.json"


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


def _as_json(settings: Any) -> dict[str, Any]:
    return json.loads(json.dumps(asdict(settings)))


def _differences(stored: Any, wanted: Any, usual: Any = None, path: str = "") -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(wanted, dict):
        usual = usual or wanted
        for key, value in (usual | stored).items():
            yield from _differences(value, wanted.get(key), usual.get(key), f"{path}.{key}")
    elif stored != wanted:
        yield f"{path[1:]} is {stored} there and {wanted} here"


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _write_json(path: Path, contents: dict[str, Any]) -> None:
    write_whole(path, json.dumps(contents, indent=1).encode())
