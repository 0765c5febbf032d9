"""The page of one or more runs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wm_agents.files import write_whole
from wm_bench import worlds
from wm_bench.cell import Cell, part_name, safe_name
from wm_bench.report import comparison
from wm_bench.report.entries import number
from wm_bench.report.html import Part, beside, is_ours, write_page
from wm_bench.report.section import MOST_SEEDS, Section, Table
from wm_bench.report.swept import section_of
from wm_bench.report.text import visible
from wm_bench.runs import stored_settings
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.files import csv_bytes
from wm_bench.runs.manifest import Manifest
from wm_bench.runs.rows import Rows
from wm_bench.runs.store import Store

SMOKE_WARNING = "The smoke preset checks only the wiring, so these figures mean nothing."
MOST_MISSING = 200

Find = Callable[[Cell, Mapping[str, Any] | None], Experiment | None]
"""From a stored cell, and the facts of its world if that is a user's, to its experiment."""


@dataclass(frozen=True)
class Run:
    manifest: Manifest
    rows: Rows
    parts: list[tuple[Experiment, Rows]]
    """Each experiment in each world that has cells, with those cells and their settings."""
    releases: Mapping[Cell, str]

    @classmethod
    def of(cls, store: Store, find: Find) -> "Run":
        manifest, rows, parts = Manifest(store), store.rows(), []
        for part, entry in manifest.entries.items():
            own = rows.where(part=part)
            if own and (experiment := find(next(iter(own)), entry.get("world"))):
                manifest.check_cells(experiment, drawn=True)
                parts.append((experiment, own.made_with(manifest.settings(experiment))))
        return cls(manifest, rows, parts, store.releases())

    def made_by(self, rows: Iterable[Cell]) -> set[str]:
        """The releases that made those of its cells."""
        return {self.releases[cell] for cell in rows}


def write_report(stores: Sequence[Store], find: Find, path: Path) -> None:
    """Write the page, and its figures and tables into folders beside it.

    Each later run is compared with the first. A run's experiments come in the order in which it
    last named them.
    """
    if path.exists() and not is_ours(path.read_bytes()):
        raise FileExistsError(f"{path} is not a report of ours, so it stays; use another --out")
    if (path.parent / "audit.json").exists() and path.name == "report.html":
        raise FileExistsError(f"{path} is an audit's page, so it stays; use another --out")
    runs = [Run.of(store, find) for store in stores]
    missing = [*map(_missing, runs)]
    parts = _unfinished(stores, missing) + _failures(stores)
    if len(stores) > 1:
        parts += _comparisons(runs, beside(path, "figures") / "comparison.csv")
    for place, (store, run, lacking) in enumerate(zip(stores, runs, missing, strict=True), 1):
        for experiment, rows in run.parts:
            part = _part(experiment, rows, run, len(lacking[experiment.part]))
            if len(stores) > 1:
                section = replace(part.section, title=f"{part.section.title} ({store.folder})")
                part = part._replace(key=f"run{place}-{part.key}", section=section)
            parts.append(part)
    if all(part.key == "unfinished" for part in parts):
        for run in runs:
            if stray := next(iter(run.rows), None):
                raise ValueError(
                    f"{run.manifest.path} does not list {stray.part}, of which the folder has "
                    "cells; put back the run.json that was written with them"
                )
        raise ValueError("no cell has finished, so there is nothing to report")
    write_page(parts, path, "What each world model kept")


def _part(experiment: Experiment, rows: Rows, run: Run, lacking: int) -> Part:
    entry, section = run.manifest.entries[experiment.part], section_of(experiment, rows)
    headline = f"{section.headline} {entry.get('caveat', '')}".strip()
    note = f"Experiment {experiment.name} · preset {entry['preset']} · {_seeds(rows)}"
    if lacking:
        headline = f"Unfinished: this lacks {lacking:,} of its cells. {headline}"
        note += " · unfinished"
    if entry["preset"].startswith("smoke"):
        headline = f"{SMOKE_WARNING} {headline}"
    return Part(_key(experiment), replace(section, headline=headline), note, run.made_by(rows))


def _key(experiment: Experiment) -> str:
    """Of its section, and at the start of the names of its files."""
    if not (world := experiment.world) or world.name == worlds.DEFAULT:
        return experiment.name
    return f"{experiment.name}-{safe_name(world.name)}"


def _seeds(rows: Rows) -> str:
    seeds = sorted({cell.seed for cell in rows})
    if len(seeds) > MOST_SEEDS:
        return f"{len(seeds):,} seeds, from {seeds[0]} to {seeds[-1]}"
    return ("seeds " if len(seeds) > 1 else "seed ") + ", ".join(map(str, seeds))


def _missing(run: Run) -> dict[str, list[str]]:
    """By part, the names of the cells that were asked for, and have neither ended nor failed."""
    asked = {part: entry.get("asked") for part, entry in run.manifest.entries.items()}
    for experiment, own in run.parts:
        if asked[experiment.part] is None and experiment.objectives:
            # An earlier release did not record them, but ran every condition and seed.
            kinds, begun = {(c.objective, c.form, c.variant) for c in own}, {c.seed for c in own}
            asked[experiment.part] = [
                cell.name
                for seed in sorted(begun)
                for cell in experiment.cells(range(seed, seed + 1), own.objectives(), own.settings)
                if (cell.objective, cell.form, cell.variant) in kinds
            ]
    ended = {cell.name for cell in [*run.rows, *run.manifest.store.failures()]}
    return {part: [n for n in names or () if n not in ended] for part, names in asked.items()}


def _unfinished(stores: Sequence[Store], missing: Sequence[dict[str, list[str]]]) -> list[Part]:
    """One, unless no cell is missing."""
    body = [
        [name, str(store.folder)]
        for store, parts in zip(stores, missing, strict=True)
        for names in parts.values()
        for name in names
    ]
    if not body:
        return []
    caption = f"The first {MOST_MISSING}. " if len(body) > MOST_MISSING else ""
    caption += "If the run has stopped, the same command makes them."
    table = Table("cells", ["Missing cell", "Run"], body[:MOST_MISSING], caption)
    headline = f"It still lacks {len(body):,} of the cells that were asked for."
    return [Part("unfinished", Section("This run is unfinished", headline, "", [table]))]


def _failures(stores: Sequence[Store]) -> list[Part]:
    """One, unless no cell has failed."""
    cells = defaultdict(list)
    for store in stores:
        for cell, error in store.failures().items():
            cells[str(store.folder), error].append(cell.name)
    if not cells:
        return []
    body = [[error, run, names[0], number(len(names))] for (run, error), names in cells.items()]
    header = ["Error", "Run", "First cell", "Cells"]
    table = Table("errors", header, body, "The folder failures has more.")
    headline = f"{sum(map(len, cells.values())):,} failed. What follows shows only the other cells."
    return [Part("failures", Section("Failed cells", headline, "", [table]))]


def _comparisons(runs: Sequence[Run], path: Path) -> list[Part]:
    """Also writes them all as CSV."""
    first, *later = runs
    parts, before = [], visible(str(first.manifest.store.folder))
    lines: list[list[Any]] = [["before_run", "after_run", *comparison.PairedDifference._fields]]
    if path.exists() and not path.read_bytes().startswith(b"before_run,after_run,"):
        raise FileExistsError(f"{path} is not from a report, so it stays; use another --out")
    for place, run in enumerate(later, 2):
        found = comparison.differences(first.rows, run.rows)
        after = visible(str(run.manifest.store.folder))
        lines += [[before, after, *each] for each in found]
        tables = []
        for experiment, _ in run.parts:
            if shared := [d for d in found if part_name(d.experiment, d.env) == experiment.part]:
                table = comparison.table(_key(experiment), shared, before, after)
                changed = _changes(experiment, first.manifest, run.manifest)
                changes = stored_settings.describe(changed, "before", "after")
                note = f" Settings: {changes}." if changes else " The settings are the same."
                tables.append(replace(table, caption=table.caption + note))
        judged = [each for each in found if each.low is not None]
        clear = sum((each.low or 0) > 0 or (each.high or 0) < 0 for each in judged)
        headline = (
            f"Of {len(found):,} paired differences, {len(judged):,} have an interval, and "
            f"{clear:,} of those leave out 0."
            if found
            else "They share no cell: a pair needs the same experiment, objective and seed."
        )
        section = Section(f"{after} against {before}", headline, comparison.METHOD, tables)
        releases = first.made_by(first.rows) | run.made_by(run.rows)
        parts.append(Part(f"run{place}-comparison", section, "", releases))
    write_whole(path, csv_bytes(lines))
    return parts


def _changes(experiment: Experiment, *runs: Manifest) -> list[stored_settings.Difference]:
    """Between a part's entries in two run.json: its settings, and the users' files."""
    before, after = (run.entries[experiment.part].get("objectives", {}) for run in runs)
    used = [n for run in runs for n in run.entries[experiment.part]["settings"].get("tunings", ())]
    first, second = (
        stored_settings.as_json(run.settings(experiment), used)
        | {name: entry.get("own_settings", {}).get(name, {}) for name in before.keys() & after}
        | {"the world's digest": entry.get("world", {}).get("digest")}
        for run in runs
        for entry in [run.entries[experiment.part]]
    )
    return [
        (f"the digest of {own}'s file", before[own], after[own])
        for own in before
        if after.get(own, before[own]) != before[own]
    ] + stored_settings.differences(first, second)
