"""A folder's run.json: the settings of each of its parts, to which all their cells keep."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from wm_bench.pixels.world import WorldFacts
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.files import read_json, write_json
from wm_bench.runs.store import Store
from wm_bench.runs.stored_settings import as_json, describe, differences, recorded, restored

FORMAT_VERSION = 3
"""Format 1 had the details within cells/, where they are still looked for. Format 2 had one world,
and recorded every objective's tuning, but no conditions, variants or form."""


class Manifest:
    """`entries` holds each part's preset and settings, and what it has of the user's: digests of
    the `objectives`, the values given to their `own_settings`, and the facts of a `world`.

    Nothing on the disk changes before `write`.
    """

    def __init__(self, store: Store, new: bool = False) -> None:
        """If `new`, the folder need not be a run's yet."""
        self.store, self.path = store, store.folder / "run.json"
        self.entries: dict[str, dict[str, Any]] = {}
        self._stale: list[str] = []
        """How the names start whose floors and snapshots other settings have outdated."""
        if self.path.exists():
            self.entries = _upgraded(read_json(self.path), store)
        elif not new:
            raise ValueError(f"{store.folder} is not a run's folder: it has no run.json")

    def settings(self, experiment: Experiment) -> Any:
        """Those that the folder records for it."""
        entry, presets = self.entries[experiment.part], experiment.presets
        return restored(entry["settings"], presets.get(self._preset(experiment), presets["laptop"]))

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
            for other in (name for name in known if name.lower() == objective.lower()):
                found = differences(entry.get("own_settings", {}).get(other, {}), own, f".{other}")
                if found or (other, known[other]) != (objective, digest):
                    given = [(name, _or_unset(old), _or_unset(new)) for name, old, new in found]
                    what = f"other settings ({describe(given, 'there', 'here')})"
                    self._outdate(
                        f"{re.escape(part)}_([^_]+_)?{other}_full",
                        f"{part} with {what if found else f'another version of {other}'}",
                    )
            known[objective] = digest
            entry.get("own_settings", {}).pop(objective, None)
            if own:
                entry.setdefault("own_settings", {})[objective] = own

    def pin_world(self, experiment: Experiment, world: WorldFacts | None) -> None:
        """Enter a user's world, or None for ours, unless it has cells of another version."""
        entry, digest = self.entries[experiment.part], world.version() if world else None
        if entry.pop("world", {}).get("digest") != digest:
            if self._has_work(experiment):
                raise ValueError(
                    f"{self.store.folder} holds {experiment.part} with another version of that "
                    "world: its env, policy, data or rule differ; use another --out"
                )
            self._stale.append(f"{re.escape(experiment.part)}_")
        if world:
            facts = {name: getattr(world, name) for name in ("title", "rule", "floors")}
            entry["world"] = facts | {"subsets": dict(world.subsets), "digest": digest}

    def check_folder(self) -> None:
        """Refuse one in which a run would overwrite what is not a run's."""
        for name in ("results.csv", "report.html"):
            if not self.path.exists() and (self.store.folder / name).exists():
                raise ValueError(
                    f"{self.store.folder} holds a {name} that is not from a run; use another --out"
                )

    def write(self, first: Sequence[str] = ()) -> None:
        """The parts in `first` move to the front, and so lead the report."""
        self.entries = {part: self.entries[part] for part in [*first, *self.entries]}
        self.check_folder()
        while self._stale:
            self.store.discard(self._stale.pop())
        write_json(self.path, {"format_version": FORMAT_VERSION, "experiments": self.entries})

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


def _upgraded(manifest: dict[str, Any], store: Store) -> dict[str, dict[str, Any]]:
    if (version := manifest.get("format_version")) not in (1, 2, FORMAT_VERSION):
        raise ValueError(
            f"{store.folder} has run format {version}; this release reads up to {FORMAT_VERSION}"
        )
    entries = manifest["experiments"]
    if version < 3 and "push" in entries:
        # It once trained the simplified forms, with neither windows of their own nor weights.
        settings = entries["push"]["settings"]
        signs = [
            settings.get("distance_floor"),
            *(t.get("window") for t in settings["tunings"].values()),
        ]
        settings["full"] = any(signs) and not store.has_work("push_grey_[^_]+_simplified")
    return entries
