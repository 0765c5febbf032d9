"""A folder's run.json: the settings of each of its parts, to which all their cells keep."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from wm_bench.cell import Cell
from wm_bench.given.user_objectives import clash
from wm_bench.pixels.setups import Setup
from wm_bench.runs.changes import Changes
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.files import read_json, write_json
from wm_bench.runs.migrations import FORMAT_VERSION, Json, entries, is_earlier
from wm_bench.runs.store import Store
from wm_bench.runs.stored_settings import as_json, departures, describe, differences, restored

ENTRY: dict[str, type] = {"preset": str, "asked": list} | dict.fromkeys(
    ["settings", "changes", "objectives", "own_settings", "world", "earlier"], dict
)


class Manifest:
    """`entries` holds each part's `preset` with the words of its `--set`, the `changes` with which
    it began, its `settings`, and the cells that were `asked` for. Of the user's it has digests of
    the `objectives`, the values given to their `own_settings`, and the facts of a `world`.

    A part's work is its cells other than the floors, and its trainings under way. What would
    change how any of that was made is refused. Nothing on the disk changes before `write`.
    """

    def __init__(self, store: Store, new: bool = False) -> None:
        """If `new`, the folder need not be a run's yet."""
        self.store, self.path = store, store.folder / "run.json"
        self.entries: dict[str, Json] = {}
        self._outdated: list[str] = []
        """How the names start whose floors and failed snapshots `write` discards."""
        if self.path.exists():
            try:
                self.entries = entries(read_json(self.path), store)
                for entry in self.entries.values():
                    _check_types(entry)
            except (KeyError, TypeError, AttributeError) as error:
                raise self._damaged(error) from None
        elif not new:
            raise ValueError(f"{store.folder} is not a run's folder: it has no run.json")

    def settings(self, experiment: Experiment) -> Any:
        """Those that the folder records for it."""
        try:
            return restored(self.entries[experiment.part]["settings"], self._base(experiment))
        except (ValueError, TypeError, AttributeError) as error:
            raise self._damaged(error) from None

    def admit(
        self, experiment: Experiment, preset: str, changes: Changes, tunings: Collection[str] = ()
    ) -> Any:
        """Enter the world and the settings for a run of that preset, and return the settings.

        `tunings` are those that will be used. The others are recorded only once they are changed.
        """
        part, world = experiment.part, experiment.world
        facts = world.facts() if world and not world.is_ours else {}
        entry: Json = {"preset": preset, "changes": changes.values}
        settings = changes.apply(experiment.presets[preset])
        if part in self.entries:
            kept, settings = self._go_on(experiment, entry, settings, facts.get("digest"))
            entry = kept or entry
        elif earlier := [c for c, own in self.store.stamps(part).items() if is_earlier(own)]:
            raise ValueError(
                f"{self.store.path(earlier[0])} does not say which settings made it, and "
                f"{self.path} is missing or does not either; put it back, or use another --out"
            )
        self.entries[part] = entry
        entry["preset"] = _label(entry["preset"].split(" "), changes)
        if facts:
            entry["world"] = facts
        if isinstance(settings, Setup):
            base, known = self._base(experiment).tunings, entry.get("settings", {})
            changed = [name for name, own in settings.tunings.items() if own != base.get(name)]
            tunings = [*tunings, *known.get("tunings", ()), *changed]
        entry["settings"] = as_json(settings, tunings)
        return settings

    def _go_on(
        self, experiment: Experiment, fresh: Json, settings: Any, world: str | None
    ) -> tuple[Json | None, Any]:
        """What stays of a part's entry, if anything, and the settings to go on with."""
        part, old = experiment.part, self.entries[experiment.part]
        if "earlier" in old:
            raise ValueError(
                f"{self.store.folder} holds {part} from an earlier release. `wm-bench report` "
                "draws it, but it takes no further cells; use another --out"
            )
        floors = "".join(f"(?![^_]+_{name}_reference)" for name in experiment.floors)
        has_work = self.store.has_work(f"{re.escape(part)}_{floors}")
        stored, kept, compared = self.settings(experiment), old | fresh, None
        if self._preset(experiment) == fresh["preset"]:
            own = Changes(fresh["changes"]).apply(stored)
            failed = any(cell.part == part for cell in self.store.failures())
            if has_work or (own == stored and not failed):
                settings, kept = own, old
            compared = [stamp.get("tuning", "") for stamp in self.store.stamps(part).values()]
            if not has_work or self.store.is_training(f"{re.escape(part)}_"):
                compared += old["settings"].get("tunings", ())
        if found := differences(as_json(stored, compared), as_json(settings, compared)):
            held = f"from the preset {old['preset']} ({describe(found, 'there', 'here')})"
            held = f"other settings, {held}"
        elif old.get("world", {}).get("digest") != world:
            held = "another version of that world: its env, policy, data or rule differ"
        else:
            return old if has_work else kept, settings
        self._outdate(f"{re.escape(part)}_", has_work, f"{part} with {held}")
        return None, settings

    def pin(
        self, experiment: Experiment, digests: Mapping[str, str], values: Json | None = None
    ) -> None:
        """Enter the users' objectives, and `values` for their settings.

        One that has work goes on with the values that it had.
        """
        part, entry = experiment.part, self.entries[experiment.part]
        for name, digest in digests.items():
            known, given = entry.setdefault("objectives", {}), entry.setdefault("own_settings", {})
            own = dict((values or {}).get(name, {}))
            for other in (each for each in known if clash(each, name)):
                start = f"{re.escape(part)}_([^_]+_)?{other}_(full|simplified)"
                if has_work := self.store.has_work(start):
                    own = given.get(other, {}) | own
                if found := differences(given.get(other, {}), own, f".{other}"):
                    held = f"other settings ({describe(found, 'there', 'here')})"
                elif (other, known[other]) != (name, digest):
                    held = f"another version of {other}, or of a file that it imports"
                else:
                    continue
                self._outdate(start, has_work, f"{part} with {held}")
            known[name], given[name] = digest, own
            words = [word for word in entry["preset"].split(" ") if not word.startswith(f"{name}.")]
            entry["preset"] = _label(words, Changes.of({name: own}))

    def ask_for(self, experiment: Experiment, cells: Collection[Cell]) -> None:
        """Cells that were asked for earlier still are, unless their seed is beyond those of this
        run and of all that has finished."""
        entry = self.entries[experiment.part]
        earlier = {name: int(name.rpartition("_seed")[2]) for name in entry.get("asked", ())}
        begun = [cell.seed for cell in self.store.stamps(experiment.part) if cell.name in earlier]
        last = max([*begun, *(cell.seed for cell in cells)], default=0)
        kept = [name for name, seed in earlier.items() if seed <= last]
        entry["asked"] = [*dict.fromkeys([*kept, *(cell.name for cell in cells)])]

    def stamp(self, experiment: Experiment, settings: Any, cell: Cell, tuning: str) -> Json:
        """What a cell records of its making. `settings` have its swept values."""
        entry = self.entries[cell.part]
        stamp = {
            "preset": entry["preset"],
            "tuning": tuning,
            "settings": experiment.used(cell.unswept, settings, tuning),
            "world": entry.get("world", {}).get("digest"),
        }
        if digest := entry.get("objectives", {}).get(cell.objective):
            own = entry.get("own_settings", {}).get(cell.objective, {})
            stamp |= {"objective": digest, "own_settings": own}
        return stamp

    def check_cells(self, experiment: Experiment, drawn: bool = False) -> None:
        """Refuse cells that other settings made, as after run.json was deleted or edited.

        If they are only `drawn`, their nuisance may since have changed or gone.
        """
        settings, entry = self.settings(experiment), self.entries[experiment.part]

        @cache
        def swept(objective: str, words: str) -> Any:
            return Changes.of(words.split()).without([objective]).apply(settings)

        @cache
        def expected(kind: Cell, tuning: str) -> Json:
            try:
                stamp = self.stamp(experiment, swept(kind.objective, kind.swept), kind, tuning)
            except (KeyError, ValueError):  # These settings make no such cell.
                return {} if drawn else {"settings": None}
            if drawn:
                stamp["settings"].pop("nuisance", None)
            return stamp

        for cell, stamp in self.store.stamps(experiment.part).items():
            is_closed = "earlier" in entry and is_earlier(stamp)
            if is_closed or any(re.match(start, cell.name) for start in self._outdated):
                continue
            own = expected(replace(cell, seed=0), stamp.get("tuning", ""))
            if found := describe(departures(stamp, own), "there", "here"):
                raise ValueError(
                    f"{self.store.path(cell)} was made with the preset {stamp.get('preset')}, and "
                    f"its settings, world or objective differ from those here, of "
                    f"{entry['preset']} ({found}). Run with those that made it, move it away, or "
                    f"use another --out. If {self.path} was edited or replaced, put it back"
                )

    def check_folder(self) -> None:
        """Refuse one in which a run would overwrite what is not a run's."""
        folder = self.store.folder
        found = [name for name in ("results.csv", "report.html") if (folder / name).exists()]
        if found and not (self.path.exists() or self.store.stamps()):
            raise ValueError(f"{folder / found[0]} is not from a run; use another --out")

    def write(self, first: Sequence[str] = ()) -> None:
        """The parts in `first` move to the front, and so lead the report."""
        self.entries = {part: self.entries[part] for part in [*first, *self.entries]}
        while self._outdated:
            self.store.discard(self._outdated.pop())
        write_json(self.path, {"format_version": FORMAT_VERSION, "experiments": self.entries})

    def _base(self, experiment: Experiment) -> Any:
        """Its preset after its changes, which gives the tunings that are not recorded."""
        preset = experiment.presets.get(self._preset(experiment), experiment.presets["laptop"])
        return Changes(self.entries[experiment.part].get("changes", {})).apply(preset)

    def _preset(self, experiment: Experiment) -> str:
        return self.entries[experiment.part]["preset"].partition(" ")[0]

    def _outdate(self, start: str, has_work: bool, held: str) -> None:
        if has_work:
            raise ValueError(f"{self.store.folder} holds {held}; use another --out")
        self._outdated.append(start)

    def _damaged(self, error: Exception) -> ValueError:
        return ValueError(f"{self.path} is damaged: {error!r}")


def _label(words: Iterable[str], changes: Changes) -> str:
    """A preset's name, and the last NAME=VALUE for each name."""
    return " ".join({word.partition("=")[0]: word for word in [*words, *changes.words()]}.values())


def _check_types(entry: Mapping[str, Any]) -> None:
    for name, kind in ENTRY.items():
        value = entry[name] if name in ("preset", "settings") else entry.get(name, kind())
        if not isinstance(value, kind):
            raise TypeError(f"{name} is no {kind.__name__}")
