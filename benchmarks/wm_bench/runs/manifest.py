"""A folder's run.json: the settings of each of its parts, to which all their cells keep."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from wm_bench.cell import Cell
from wm_bench.given.user_objectives import clash
from wm_bench.pixels.setups import Setup
from wm_bench.runs import migrations
from wm_bench.runs.changes import Changes
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.files import read_json, write_json
from wm_bench.runs.store import Store
from wm_bench.runs.stored_settings import as_json, departures, describe, differences, restored

ENTRY: dict[str, type] = {"preset": str, "asked": list} | dict.fromkeys(
    ["settings", "changes", "objectives", "own_settings", "world"], dict
)

Stamp = Mapping[str, Any]
"""What a cell records of its making."""


class Manifest:
    """`entries` holds each part's `preset`, the `changes` to it, the `settings` that its cells use
    and the cells that were `asked` for. Of the user's it has digests of the `objectives`, the
    values given to their `own_settings`, and the facts of a `world`.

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
                self.entries = migrations.entries(read_json(self.path), store)
                for entry in self.entries.values():
                    _check_types(entry)
            except (KeyError, TypeError, AttributeError) as error:
                raise self._damaged(error) from None
        elif not new:
            raise ValueError(f"{store.folder} is not a run's folder: it has no run.json")
        self._vouched = {*self.entries}
        """The parts whose settings the file held."""

    def settings(self, experiment: Experiment) -> Any:
        """Those that the folder records for it."""
        try:
            return restored(self.entries[experiment.part]["settings"], self._base(experiment))
        except (ValueError, TypeError, AttributeError) as error:
            raise self._damaged(error) from None

    def admit(
        self, experiment: Experiment, preset: str, changes: Changes, tunings: Collection[str] = ()
    ) -> Any:
        """Enter the settings for a run of that preset, and return them.

        If the folder began with a preset of that name, they start from the folder's own, unless it
        has no work to keep, and either has failed or is being changed. They are refused if it has
        cells that were made with others. `tunings` are those that will be used.
        """
        part, settings = experiment.part, changes.apply(experiment.presets[preset])
        entry = {"preset": " ".join([preset, *changes.words()]), "changes": changes.values}
        if old := self.entries.get(part):
            if old.get("closed"):
                raise ValueError(
                    f"{self.store.folder} holds {part} from an earlier release. `wm-bench report` "
                    "draws it, but it takes no further cells; use another --out"
                )
            stored, has_work = self.settings(experiment), self._has_work(experiment)
            failed = any(cell.part == part for cell in self.store.failures())
            if self._preset(experiment) == preset:
                own = changes.apply(stored)
                if has_work or (own == stored and not failed):
                    settings, entry = own, old
            used = old["settings"].get("tunings", ())
            if not (found := differences(as_json(stored, used), as_json(settings, used))):
                entry, tunings = old if has_work else old | entry, [*tunings, *used]
            elif has_work:
                raise ValueError(
                    f"{self.store.folder} holds {part} with other settings, from the preset "
                    f"{old['preset']} ({describe(found, 'there', 'here')}); use another --out"
                )
            else:
                self._stale.append(f"{re.escape(part)}_")
        self.entries[part] = entry
        if isinstance(settings, Setup):
            base = self._base(experiment).tunings
            tunings = [*tunings, *(n for n, own in settings.tunings.items() if own != base[n])]
        entry["settings"] = as_json(settings, tunings)
        return settings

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
                if found or other != objective or known[other] != digest:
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

    def pin_world(self, experiment: Experiment) -> None:
        """Enter its world if that is a user's, unless the folder has cells of another version."""
        entry, world = self.entries[experiment.part], experiment.world
        facts = world.facts() if world and not world.is_ours else {}
        is_other = entry.pop("world", {}).get("digest") != facts.get("digest")
        if is_other and experiment.part in self._vouched:
            if self._has_work(experiment):
                raise ValueError(
                    f"{self.store.folder} holds {experiment.part} with another version of that "
                    "world: its env, policy, data or rule differ; use another --out"
                )
            self._stale.append(f"{re.escape(experiment.part)}_")
        if facts:
            entry["world"] = facts

    def ask_for(self, experiment: Experiment, cells: Collection[Cell]) -> None:
        """Cells that were asked for earlier still are, unless their seed is beyond those of this
        run and of all that has finished."""
        entry = self.entries[experiment.part]
        earlier = {name: int(name.rpartition("_seed")[2]) for name in entry.get("asked", ())}
        begun = [seed for name, seed in earlier.items() if self.store.has_named(name)]
        last = max([*begun, *(cell.seed for cell in cells)], default=0)
        kept = [name for name, seed in earlier.items() if seed <= last]
        entry["asked"] = [*dict.fromkeys([*kept, *(cell.name for cell in cells)])]

    def stamp(self, experiment: Experiment, settings: Any, cell: Cell, tuning: str) -> Stamp:
        """All that a cell of these settings uses, once its objective and world are entered."""
        entry, swept = self.entries[cell.part], Changes.of(cell.swept.split())
        if cell.swept:
            settings = swept.without([cell.objective]).apply(settings)
        return {
            "tuning": tuning,
            "settings": experiment.used(cell.unswept, settings, tuning),
            "objective": entry.get("objectives", {}).get(cell.objective),
            "own_settings": entry.get("own_settings", {}).get(cell.objective, {}),
            "world": entry.get("world", {}).get("digest"),
        }

    def check_cells(self, experiment: Experiment) -> None:
        """Refuse cells that other settings made, as after run.json was deleted or edited."""
        settings, entry = self.settings(experiment), self.entries[experiment.part]
        expected: dict[tuple[Cell, str], Stamp] = {}
        for cell, made_with in self.store.stamps(experiment.part).items():
            if any(re.match(start, cell.name) for start in self._stale):
                continue
            where = f"{self.store.folder / 'cells' / cell.name}.json"
            if not (stamp := migrations.stamp(made_with)):
                if cell.part in self._vouched:
                    continue
                raise ValueError(
                    f"{where} does not say which settings made it, and {self.path} is missing or "
                    "does not either; put that file back, or use another --out"
                )
            if (kind := (replace(cell, seed=0), stamp.get("tuning", ""))) not in expected:
                try:
                    expected[kind] = self.stamp(experiment, settings, *kind)
                except (KeyError, ValueError):  # These settings make no such cell.
                    expected[kind] = {"settings": None}
            own = expected[kind]
            if cell.objective not in entry.get("objectives", {}):
                own = {name: own[name] for name in own.keys() - {"objective", "own_settings"}}
            if found := departures(stamp, own):
                raise ValueError(
                    f"{where} was made with the preset {stamp.get('preset')}, and its settings, "
                    f"world or objective differ from those here, of {entry['preset']} "
                    f"({describe(found, 'there', 'here')}). Run with those that made it, move it "
                    f"away, or use another --out. If {self.path} was edited or replaced, "
                    "put it back"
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
        contents = {"format_version": migrations.FORMAT_VERSION, "experiments": self.entries}
        write_json(self.path, contents)

    def _base(self, experiment: Experiment) -> Any:
        """Its preset after its changes, which gives the tunings that no cell has used yet."""
        preset = experiment.presets.get(self._preset(experiment), experiment.presets["laptop"])
        return Changes(self.entries[experiment.part].get("changes", {})).apply(preset)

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


def _or_unset(value: Any) -> Any:
    return "not set" if value is None else value


def _check_types(entry: Mapping[str, Any]) -> None:
    for name, kind in ENTRY.items():
        value = entry[name] if name in ("preset", "settings") else entry.get(name, kind())
        if not isinstance(value, kind):
            raise TypeError(f"{name} is no {kind.__name__}")
