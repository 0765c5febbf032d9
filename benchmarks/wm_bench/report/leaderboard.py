"""Models ranked by their success under the nuisance that hurts each the most."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from wm_bench.report import matrix, pixels
from wm_bench.report.section import LABELS, Picture, Table, listed
from wm_bench.runs import published
from wm_bench.runs.rows import Rows
from wm_bench.runs.stored_settings import Difference, as_json, describe, differences, restored

ABLE = 0.5
"""A model does the task if its success under grey is this far from the highest floor to 100%."""


@dataclass(frozen=True)
class Entry:
    """One objective's cells, under every condition and with every seed."""

    label: str
    rows: Rows
    stored: bool
    ranked_by: Sequence[str]
    """The nuisances that count."""

    @property
    def name(self) -> str:
        return f"{self.label} (stored)" if self.stored else self.label

    @property
    def grey(self) -> Rows:
        return self.rows.where(condition="grey")

    @property
    def nuisances(self) -> list[str]:
        """From the worst to the best."""
        names = sorted(self.rows.present("condition", self.ranked_by))
        return sorted(names, key=lambda name: self.rows.where(condition=name).mean("success"))

    @property
    def worst(self) -> Rows:
        return self.rows.where(condition=next(iter(self.nuisances), None))


class Leaderboard:
    def __init__(
        self,
        rows: Rows,
        nuisances: Sequence[str],
        floors: Sequence[str],
        variants: Mapping[str, str],
    ) -> None:
        """Our stored rows join `rows` for each model that those lack. `variants` are titles."""
        self.nuisances = nuisances
        self.shown = [*dict.fromkeys(["grey", *nuisances, *(cell.condition for cell in rows)])]
        stored, self.caveat = _stored(rows)
        self.floors = pixels.references(stored, floors) | pixels.references(rows, floors)
        level = max((own.mean("success") for own in self.floors.values()), default=0)
        self.needed = level + ABLE * (1 - level)
        entries = {}
        for source in (stored, rows):
            models = source.select(lambda cell: cell.form != "reference")
            for name, form, variant in sorted({(c.objective, c.form, c.variant) for c in models}):
                label = ", ".join(filter(None, [LABELS[name], variants.get(variant, variant)]))
                own = models.where(objective=name, form=form, variant=variant)
                entries[name, form, variant] = Entry(label, own, source is stored, nuisances)
        self.entries = sorted(entries.values(), key=self._rank)

    def is_able(self, entry: Entry) -> bool:
        return entry.grey.mean("success") >= self.needed

    def is_ranked(self, entry: Entry) -> bool:
        return self.is_able(entry) and len(entry.nuisances) == len(self.nuisances)

    def _rank(self, entry: Entry) -> tuple[bool, float]:
        return (False, -entry.worst.mean("success")) if self.is_ranked(entry) else (True, 0)

    def _is_trapped(self, entry: Entry) -> bool:
        """If it is of this run, and none of its models has a remedy."""
        tried = any(cell.variant for own in self.entries if not own.stored for cell in own.rows)
        fresh = self.is_ranked(entry) and not (entry.stored or tried)
        return fresh and entry.worst.mean("success") < self.needed

    def headline(self) -> str:
        sentences, unable = [], []
        for place, entry in enumerate(self.entries, 1):
            if entry.stored:
                continue
            if self.is_ranked(entry):
                sentences.append(
                    f"{entry.label} is in place {place}, with {entry.grey.mean('success'):.0%} "
                    f"under grey and {entry.worst.mean('success'):.0%} under the "
                    f"{entry.nuisances[0]} patch."
                )
                if further := entry.rows.present(
                    "condition", self.shown[len(self.nuisances) + 1 :]
                ):
                    sentences.append(_solves("Apart from its rank, it", entry.rows, further))
            elif entry.grey and not self.is_able(entry):
                unable.append(entry.label)
            elif ran := entry.rows.present("condition", self.shown):
                sentences.append(_solves(entry.label, entry.rows, ran))
        if any(self._is_trapped(entry) for entry in self.entries):
            sentences.append("To try a remedy, add --variants main erase.")
        if unable:
            sentences.append(
                f"{listed(unable)} cannot do the task under grey, which takes {self.needed:.0%}, "
                "so this run says nothing of what traps " + ("them." if unable[1:] else "it.")
            )
        return " ".join([*sentences, pixels.floor_sentence(self.floors), self.caveat]).strip()

    def blocks(self) -> list[Picture | Table]:
        if not self.entries:
            return []
        panels = {
            "under grey": [pixels.bar(own.name, own.grey) for own in self.entries if own.grey],
            "in the worst case": [
                pixels.bar(own.name, own.worst) for own in self.entries if self.is_ranked(own)
            ],
        }
        return [
            self._table(),
            Picture(
                "leaderboard",
                pixels.bars_over_floors(panels, self.floors),
                "A dot is a seed, and a line the 95% interval.",
            ),
            *matrix.blocks({own.name: own.rows for own in self.entries}, self.shown, self.floors),
        ]

    def _table(self) -> Table:
        body = []
        for place, entry in enumerate(self.entries, 1):
            worst = [
                "",
                "cannot do the task"
                if entry.grey and not self.is_able(entry)
                else "lacks a nuisance",
            ]
            name = entry.name
            if self.is_ranked(entry):
                name, worst = f"{place}. {name}", [_success(entry.worst), entry.nuisances[0]]
            seeds = str(len({cell.seed for cell in entry.rows}))
            body.append([name, _success(entry.grey), *worst, seeds])
        body += [
            [name, *[_success(own)] * 2, "", str(len(own))] for name, own in self.floors.items()
        ]
        return Table(
            ["", "Under grey", "In the worst case", "Which is", "Seeds"],
            body,
            "Tasks solved in per cent, with 95% intervals. The worst case is the nuisance with the "
            f"lowest mean. A model below {self.needed:.0%} under grey, which is halfway from the "
            "highest floor to 100%, has no rank. Stored rows come with the package.",
        )


def _solves(subject: str, rows: Rows, conditions: Sequence[str]) -> str:
    rates = [f"{rows.where(condition=n).mean('success'):.0%} under {n}" for n in conditions]
    return f"{subject} solves {listed(rates)}."


def _success(rows: Rows) -> str:
    if not rows:
        return ""
    low, high = pixels.interval(rows)
    return f"{100 * rows.mean('success'):.1f} ({100 * low:.1f} to {100 * high:.1f})"


def _stored(rows: Rows) -> tuple[Rows, str]:
    """Ours for the same world, and a sentence if their settings are others."""
    part = next(iter(rows)).part
    for path in sorted(published.LEADERBOARD.glob("*.csv")):
        if theirs := published.settings(path).get(part):
            tunings = theirs["tunings"]
            stored = as_json(restored(theirs, rows.settings), tunings)
            found = _gathered(differences(stored, as_json(rows.settings, tunings)), len(tunings))
            caveat = f"The stored rows had other settings: {describe(found, 'there', 'here', 3)}."
            return published.read(path).where(part=part), caveat if found else ""
    return Rows({}), ""


def _gathered(found: list[Difference], tunings: int) -> list[Difference]:
    """A difference that all the tunings have is given once, as `--set` would name it."""
    brief = [(re.sub(r"^tunings\.\w+\.", "", name), there, here) for name, there, here in found]
    shown = []
    for own, short in zip(found, brief, strict=True):
        if (difference := short if brief.count(short) == tunings else own) not in shown:
            shown.append(difference)
    return shown
