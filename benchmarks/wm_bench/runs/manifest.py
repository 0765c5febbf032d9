"""A folder's run.json: the settings of each of its parts, to which all their cells keep."""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from wm_bench.given.digests import agrees
from wm_bench.given.user_objectives import clash
from wm_bench.pixels.world import WorldFacts
from wm_bench.runs.cell import Cell
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.files import read_json, write_json
from wm_bench.runs.store import Store
from wm_bench.runs.stored_settings import as_json, describe, differences, recorded, restored

FORMAT_VERSION = 3
"""Format 1 had the details within cells/, where they are still looked for. Format 2 had one world,
and recorded every objective's tuning, but no conditions, variants or form."""
ENTRY: dict[str, type] = {"preset": str, "stamps": list, "asked": list} | dict.fromkeys(
    ["settings", "objectives", "own_settings", "world"], dict
)

Stamp = Mapping[str, str | None]


class Manifest:
    """`entries` holds each part's preset and settings, and what it has of the user's: digests of
    the `objectives`, the values given to their `own_settings`, and the facts of a `world`. It
    lists the cells that were `asked` for, and the `stamps` that cells may have: digests of these
    settings, of which there are several if a later release has added a setting. Its `checksum`
    tells when the settings have been edited, after which those stamps no longer hold.

    Nothing on the disk changes before `write`.
    """

    def __init__(self, store: Store, new: bool = False) -> None:
        """If `new`, the folder need not be a run's yet."""
        self.store, self.path = store, store.folder / "run.json"
        self.entries: dict[str, dict[str, Any]] = {}
        self._stale: list[str] = []
        """How the names start whose floors and snapshots other settings have outdated."""
        if self.path.exists():
            try:
                self.entries = _upgraded(read_json(self.path), store)
            except (KeyError, TypeError, AttributeError) as error:
                raise self._damaged(error) from None
        elif not new:
            raise ValueError(f"{store.folder} is not a run's folder: it has no run.json")
        self._vouched = {*self.entries}
        """The parts whose settings the file held."""

    def settings(self, experiment: Experiment) -> Any:
        """Those that the folder records for it."""
        entry, presets = self.entries[experiment.part], experiment.presets
        preset = presets.get(self._preset(experiment), presets["laptop"])
        try:
            return restored(entry["settings"], preset)
        except (ValueError, TypeError, AttributeError) as error:
            raise self._damaged(error) from None

    def start(self, experiment: Experiment, preset: str, change: Callable[[Any], Any]) -> Any:
        """The settings for a run of that preset, after the user's `change`.

        If the folder began with a preset of that name, they start from the folder's own. They do
        not if it has no work to keep, and either has failed or is being changed.
        """
        fresh = change(experiment.presets[preset])
        if experiment.part not in self.entries or self._preset(experiment) != preset:
            return fresh
        own = change(stored := self.settings(experiment))
        failed = any(cell.part == experiment.part for cell in self.store.failures())
        return own if self._has_work(experiment) or (own == stored and not failed) else fresh

    def admit(
        self, experiment: Experiment, label: str, settings: Any, tunings: Collection[str] = ()
    ) -> None:
        """Enter the settings, unless the folder has cells that were made with other ones.

        `label` is the preset's name, and then each `--set`. `tunings` are those that will be used.
        """
        part, found = experiment.part, []
        if part in self.entries:
            found = differences(as_json(self.settings(experiment)), as_json(settings))
        if part in self.entries and self._has_work(experiment):
            if found:
                raise ValueError(
                    f"{self.store.folder} holds {part} with other settings, from the preset "
                    f"{self.entries[part]['preset']} ({describe(found, 'there', 'here')}); "
                    "use another --out"
                )
        else:
            if found:
                self._stale.append(f"{re.escape(part)}_")
            known = {} if found else self.entries.get(part, {})
            self.entries[part] = known | {"preset": label}
        entry = self.entries[part]
        used = {*tunings, *entry.get("settings", {}).get("tunings", ())}
        preset = experiment.presets.get(self._preset(experiment), settings)
        entry["settings"] = recorded(settings, preset, used)

    def pin(
        self,
        experiment: Experiment,
        digests: Mapping[str, str],
        values: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        """Enter the users' objectives, unless it has cells of other versions or `values`."""
        part, entry = experiment.part, self.entries[experiment.part]
        for objective, digest in digests.items():
            known, own = entry.setdefault("objectives", {}), (values or {}).get(objective, {})
            for other in (name for name in known if clash(name, objective)):
                found = differences(entry.get("own_settings", {}).get(other, {}), own, f".{other}")
                if found or other != objective or not agrees(known[other], digest):
                    given = [(name, _or_unset(old), _or_unset(new)) for name, old, new in found]
                    what = f"other settings ({describe(given, 'there', 'here')})"
                    edited = f"another version of {other}, or of a file that it imports"
                    self._outdate(
                        f"{re.escape(part)}_([^_]+_)?{other}_(full|simplified)",
                        f"{part} with {what if found else edited}",
                    )
            known[objective] = digest
            entry.get("own_settings", {}).pop(objective, None)
            if own:
                entry.setdefault("own_settings", {})[objective] = own

    def pin_world(self, experiment: Experiment, world: WorldFacts | None) -> None:
        """Enter a user's world, or None for ours, unless it has cells of another version."""
        entry, digest = self.entries[experiment.part], world.version() if world else None
        if not agrees(entry.pop("world", {}).get("digest"), digest):
            entry.pop("stamps", None)
            if experiment.part in self._vouched and self._has_work(experiment):
                raise ValueError(
                    f"{self.store.folder} holds {experiment.part} with another version of that "
                    "world: its env, policy, data or rule differ, or an earlier release made its "
                    "tasks; use another --out"
                )
            if experiment.part in self._vouched:
                self._stale.append(f"{re.escape(experiment.part)}_")
        if world:
            facts = {name: getattr(world, name) for name in ("title", "rule", "floors")}
            entry["world"] = facts | {"subsets": dict(world.subsets), "digest": digest}

    def ask_for(
        self, experiment: Experiment, settings: Any, cells: Collection[Cell]
    ) -> dict[Cell, Stamp]:
        """Enter a run's cells, once all else is. Returns what each is to record of its making.

        Cells that were asked for earlier still are, unless their seed is beyond those of this run
        and of all that has finished.
        """
        entry = self.entries[experiment.part]
        digest = _digest([as_json(settings), entry.get("world", {}).get("digest")])
        entry["stamps"] = sorted({*entry.get("stamps", ()), digest})
        earlier = {name: int(name.rpartition("_seed")[2]) for name in entry.get("asked", ())}
        begun = [seed for name, seed in earlier.items() if self.store.has_named(name)]
        last = max([*begun, *(cell.seed for cell in cells)], default=0)
        kept = [name for name, seed in earlier.items() if seed <= last]
        entry["asked"] = [*dict.fromkeys([*kept, *(cell.name for cell in cells)])]
        stamp = {"preset": entry["preset"], "settings": digest}
        return {cell: stamp | self._own_stamp(cell) for cell in cells}

    def check_cells(self) -> None:
        """Refuse cells that other settings made, as after run.json was deleted or replaced."""
        for cell, stamp in self.store.stamps().items():
            entry = self.entries.get(cell.part)
            if entry is None or any(re.match(start, cell.name) for start in self._stale):
                continue
            where = f"{self.store.folder / 'cells' / cell.name}.json"
            if not stamp and cell.part not in self._vouched:
                raise ValueError(
                    f"{where} does not say which settings made it, and {self.path} is missing or "
                    "does not either; put that file back, or use another --out"
                )
            own = self._own_stamp(cell)
            if stamp and (
                stamp.get("settings") not in entry.get("stamps", ())
                or own["objective"] not in (None, stamp.get("objective"))
                or ("helpers" in own and stamp.get("helpers") not in (None, own["helpers"]))
            ):
                raise ValueError(
                    f"{where} was made with the preset {stamp.get('preset')}, and its settings, "
                    f"world or objective differ from those here, of {entry['preset']}. Run with "
                    f"those that made it, move it away, or use another --out. If {self.path} was "
                    "edited or replaced, put it back"
                )

    def check_folder(self) -> None:
        """Refuse one in which a run would overwrite what is not a run's."""
        is_ours = self.path.exists() or self.store.stamps()
        for name in ("results.csv", "report.html"):
            if not is_ours and (self.store.folder / name).exists():
                raise ValueError(
                    f"{self.store.folder} holds a {name} that is not from a run; use another --out"
                )

    def write(self, first: Sequence[str] = ()) -> None:
        """The parts in `first` move to the front, and so lead the report."""
        self.entries = {part: self.entries[part] for part in [*first, *self.entries]}
        self.check_folder()
        while self._stale:
            self.store.discard(self._stale.pop())
        for part in self.entries.keys() - self._vouched:
            self.store.discard(f"{re.escape(part)}_", ("snapshots",))
        self._vouched = {*self.entries}
        for entry in self.entries.values():
            entry["checksum"] = _digest(entry["settings"])
        write_json(self.path, {"format_version": FORMAT_VERSION, "experiments": self.entries})

    def _own_stamp(self, cell: Cell) -> dict[str, str | None]:
        """Digests of the cell's objective with its settings, and of its helpers, once entered."""
        entry = self.entries[cell.part]
        code, _, helpers = entry.get("objectives", {}).get(cell.objective, "").partition("+")
        own = _digest([code, entry.get("own_settings", {}).get(cell.objective, {})])
        return {"objective": own if code else None} | ({"helpers": helpers} if helpers else {})

    def _damaged(self, error: Exception) -> ValueError:
        return ValueError(f"{self.path} is damaged: {error!r}")

    def _outdate(self, start: str, held: str) -> None:
        if self.store.has_work(start):
            raise ValueError(f"{self.store.folder} holds {held}; use another --out")
        self._stale.append(start)

    def _preset(self, experiment: Experiment) -> str:
        return self.entries[experiment.part]["preset"].partition(" ")[0]

    def _has_work(self, experiment: Experiment) -> bool:
        floors = "".join(f"(?![^_]+_{name}_reference)" for name in experiment.floors)
        return self.store.has_work(f"{re.escape(experiment.part)}_{floors}")


def _digest(values: Any) -> str:
    # 2 and 2.0 are one value.
    plain = json.loads(json.dumps(values), parse_int=float)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:16]


def _or_unset(value: Any) -> Any:
    return "not set" if value is None else value


def _upgraded(manifest: dict[str, Any], store: Store) -> dict[str, dict[str, Any]]:
    if (version := manifest.get("format_version")) not in (1, 2, FORMAT_VERSION):
        raise ValueError(
            f"{store.folder / 'run.json'} has run format {version}; this release reads up to "
            f"{FORMAT_VERSION}"
        )
    entries = manifest["experiments"]
    for entry in entries.values():
        for name, kind in ENTRY.items():
            if not isinstance(
                entry[name] if name in ("preset", "settings") else entry.get(name, kind()), kind
            ):
                raise TypeError(f"{name} is no {kind.__name__}")
        if entry.get("checksum") not in (None, _digest(entry["settings"])):
            entry["stamps"] = []
    if version < 3 and "push" in entries:
        # It once trained the simplified forms, with neither windows of their own nor weights.
        settings = entries["push"]["settings"]
        signs = [
            settings.get("distance_floor"),
            *(t.get("window") for t in settings["tunings"].values()),
        ]
        settings["full"] = any(signs) and not store.has_work("push_grey_[^_]+_simplified")
    return entries
