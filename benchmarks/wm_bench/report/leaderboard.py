"""Models ranked by their success under the nuisance that hurts each the most."""

import re
from collections.abc import Mapping, Sequence

from wm_bench.report import pixels
from wm_bench.report.matrix import Matrix, models_of, solves
from wm_bench.report.section import Picture, Table, listed
from wm_bench.runs import published
from wm_bench.runs.rows import Rows
from wm_bench.runs.stored_settings import Difference, as_json, describe, differences, restored

ABLE = 0.5
"""A model does the task if its success under grey is this far from the highest floor to 100%."""


class Leaderboard:
    """A run's models, and our stored ones that it lacks. `titles` are words for variants."""

    def __init__(
        self, rows: Rows, nuisances: Sequence[str], floors: Sequence[str], titles: Mapping[str, str]
    ) -> None:
        stored, self.caveat = _stored(rows)
        self.floors = pixels.references(stored, floors) | pixels.references(rows, floors)
        level = max((own.mean("success") for own in self.floors.values()), default=0)
        self.needed = level + ABLE * (1 - level)
        self.own, self.has_remedy = models_of(rows, titles), any(cell.variant for cell in rows)
        ran = {(cell.objective, cell.form, cell.variant) for cell in rows}
        stored = stored.select(lambda cell: (cell.objective, cell.form, cell.variant) not in ran)
        models = {f"{label} (stored)": own for label, own in models_of(stored, titles).items()}
        models |= self.own

        self.unable: list[str] = []
        worst: dict[str, tuple[float, str]] = {}
        for label, own in models.items():
            rates = {n: own.where(condition=n).mean("success") for n in {c.condition for c in own}}
            if rates.get("grey", 1) < self.needed:
                self.unable.append(label)
            elif rates.keys() >= {"grey", *nuisances}:
                worst[label] = min((rates[name], name) for name in nuisances)
        self.ranked = {n: worst[n][1] for n in sorted(worst, key=lambda n: -worst[n][0])}
        """The worst nuisance of each model that has a rank, from the first place on."""
        self.models = {label: models[label] for label in [*self.ranked, *models]}
        self.further = sorted({cell.condition for cell in rows} - {"grey", *nuisances})
        columns = ["grey", *nuisances, *self.further]
        self.matrix = Matrix.by_condition(self.models, columns, self.floors)

    def headline(self) -> str:
        sentences, is_trapped = [], False
        for place, (label, line) in enumerate(self.matrix.lines.items(), 1):
            if label not in self.own or label in self.unable:
                continue
            if not (name := self.ranked.get(label)):
                sentences.append(solves(label, line))
                continue
            sentences.append(
                f"{label} is in place {place}, with {line['grey'].mean('success'):.0%} under grey "
                f"and {line[name].mean('success'):.0%} under the {name} patch."
            )
            is_trapped |= line[name].mean("success") < self.needed
            if further := {name: line[name] for name in self.further if name in line}:
                sentences.append(solves("Apart from its rank, it", further))
        if is_trapped and not self.has_remedy:
            sentences.append("To try a remedy, add --variants main erase.")
        if unable := [label for label in self.unable if label in self.own]:
            sentences.append(
                f"{listed(unable)} cannot do the task under grey, which takes {self.needed:.0%}, "
                "so this run says nothing of what traps " + ("them." if unable[1:] else "it.")
            )
        return " ".join([*sentences, pixels.floor_sentence(self.floors), self.caveat]).strip()

    def blocks(self) -> list[Picture | Table]:
        if not (lines := self.matrix.lines):
            return []
        cases = {
            "under grey": {label: line["grey"] for label, line in lines.items() if "grey" in line},
            "in the worst case": {label: lines[label][name] for label, name in self.ranked.items()},
        }
        panels = {title: case | self.floors for title, case in cases.items()}
        return [self._table(), pixels.success_picture(panels, "leaderboard"), *self.matrix.shaded()]

    def _table(self) -> Table:
        body = []
        for place, (label, line) in enumerate(self.matrix.lines.items(), 1):
            grey, seeds = _success(line.get("grey")), len({c.seed for c in self.models[label]})
            if name := self.ranked.get(label):
                body.append([f"{place}. {label}", grey, _success(line[name]), name, str(seeds)])
            else:
                reason = "cannot do the task" if label in self.unable else "lacks a nuisance"
                body.append([label, grey, "", reason, str(seeds)])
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


def _success(rows: Rows | None) -> str:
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
