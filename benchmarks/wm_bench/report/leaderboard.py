"""Models ranked by their mean success over the nuisances."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wm_agents.objectives import LISTINGS
from wm_bench.report import pixels
from wm_bench.report.entries import Entry, number
from wm_bench.report.matrix import Matrix, models_of, solves
from wm_bench.report.section import Picture, Table
from wm_bench.report.text import listed
from wm_bench.runs import published
from wm_bench.runs.rows import Rows
from wm_bench.runs.stored_settings import Difference, as_json, describe, differences, restored

ABLE = 0.5
"""A model does the task if its success under grey is this far from the highest floor to 100%."""
VERSION = "gauntlet_version"
"""The metric that a model's cell has from version 2 on."""
TESTED = "tested-"
"""Before a nuisance's name: the variant of a model that trained under grey, and met it later."""


class Leaderboard:
    """A run's models, and our stored ones. `titles` are words for variants.

    A stored model gives way only to the same one with the same settings, and all of its cells.
    """

    def __init__(
        self,
        rows: Rows,
        nuisances: Sequence[str],
        floors: Sequence[str],
        titles: Mapping[str, str],
        version: int,
    ) -> None:
        stored, found, self.caveat = _stored(rows, version)
        self._measured_floors = pixels.references(rows, floors)
        self.floors = pixels.references(stored, floors) | self._measured_floors
        level = max((own.mean("success") for own in self.floors.values()), default=0)
        self.needed = level + ABLE * (1 - level)
        self.tested: dict[str, Rows] = {}
        """By a model's label, its cells whose condition is one that it was only tested under."""
        ours = {_kind(own): own for own in models_of(stored.trained()).values()}
        self.own = {}
        for label, own in models_of(rows.trained(), titles).items():
            is_changed = _kind(own) in ours and _bears_on(found, own.objectives()[0])
            self.own[self._enter(label, own, rows, "changed settings" if is_changed else "")] = own
            if not is_changed and {*own} >= {*ours.get(_kind(own), ())}:
                ours.pop(_kind(own), None)
        models = {
            self._enter(label, own, stored, "stored"): own
            for label, own in models_of(stored.trained(), titles).items()
            if _kind(own) in ours
        }
        models |= self.own
        self.has_remedy = any(cell.variant for cell in rows.trained())

        self.unable = [
            label
            for label, own in models.items()
            if own.where(condition="grey").mean("success") < self.needed
        ]
        means = {label: _mean(own, nuisances) for label, own in models.items()}
        able = [label for label in models if means[label] and label not in self.unable]
        self.ranked = {n: means[n] for n in sorted(able, key=lambda n: -means[n].mean("success"))}
        """From first place on, each model's mean over the nuisances, in a cell for each seed."""
        self.worst = {
            label: min(
                nuisances, key=lambda name: models[label].where(condition=name).mean("success")
            )
            for label in self.ranked
        }
        self.models = {label: models[label] for label in [*self.ranked, *models]}
        self.further = sorted({cell.condition for cell in rows} - {"grey", *nuisances})
        met = {cell.condition for own in (rows, *models.values()) for cell in own}
        columns = [name for name in ("grey", *nuisances, *self.further) if name in met]
        self.matrix = Matrix.by_condition(self.models, columns, self.floors)

    def _enter(self, label: str, own: Rows, rows: Rows, remark: str) -> str:
        """Returns its whole label."""
        objective, form, variant = _kind(own)
        remarks = [word for word in (form, remark) if word not in ("", "full")]
        label += f" ({', '.join(remarks)})" if remarks else ""
        met = rows.where(objective=objective, form=form)
        met = met.select(lambda cell: cell.variant.startswith(TESTED))
        if met and not variant:
            self.tested[label] = met.renamed(
                lambda cell: replace(cell, condition=cell.variant.removeprefix(TESTED))
            )
        return label

    def headline(self) -> str:
        sentences, is_trapped = [], False
        for place, (label, line) in enumerate(self.matrix.lines.items(), 1):
            if label not in self.own or label in self.unable:
                continue
            if not (name := self.worst.get(label)):
                sentences.append(solves(label, line))
                continue
            sentences.append(
                f"{label} is in place {place}, with {line['grey'].mean('success'):.0%} under grey, "
                f"{self.ranked[label].mean('success'):.0%} over the nuisances, and "
                f"{line[name].mean('success'):.0%} under {name}, its worst."
            )
            is_trapped |= line[name].mean("success") < self.needed
            if further := {name: line[name] for name in self.further if name in line}:
                sentences.append(solves("Apart from its rank, it", further))
        if is_trapped and not self.has_remedy:
            sentences.append("To try a remedy, add --variants main erase.")
        if unable := [label for label in self.unable if label in self.own]:
            grey = {name: self.matrix.lines[name]["grey"].mean("success") for name in unable}
            solved = listed([f"{name} solves {rate:.0%}" for name, rate in grey.items()])
            sentences.append(
                f"With no nuisance, {solved}. A rank needs {self.needed:.0%}, so this run says "
                f"nothing of what traps {'them' if unable[1:] else 'it'}."
            )
        return " ".join([*sentences, pixels.floor_sentence(self.floors), self.caveat]).strip()

    def blocks(self) -> list[Picture | Table]:
        if not (lines := self.matrix.lines):
            return []
        cases = {
            "under grey": {label: line["grey"] for label, line in lines.items() if "grey" in line},
            "mean over the nuisances": self.ranked,
            "in the worst case": {label: lines[label][name] for label, name in self.worst.items()},
        }
        panels = {title: case | self.floors for title, case in cases.items()}
        # The picture's numbers are in the table above it.
        bars = replace(pixels.success_picture(panels, "leaderboard"), table=None)
        solved, *more = self.matrix.shaded(self._remark())
        return [self._table(), bars, solved, *self._transfer(), *more]

    def _remark(self) -> str:
        """A table that is pasted elsewhere lacks the headline, and so repeats its caveat."""
        return f"Stored rows come with the package. {self.caveat}".strip()

    def _table(self) -> Table:
        body, blank = [], pixels.success(None)
        for place, (label, line) in enumerate(self.matrix.lines.items(), 1):
            own, grey = self.models[label], pixels.success(line.get("grey"))
            rest = [*_effort(own), _form(own)]
            if name := self.worst.get(label):
                rates = pixels.success(self.ranked[label]), pixels.success(line[name])
                body.append([self._name(label, place), grey, *rates, name, *rest])
            else:
                reason = "cannot do the task" if label in self.unable else "lacks a nuisance"
                body.append([self._name(label), grey, blank, blank, reason, *rest])
        body += [
            [self._name(name), *[pixels.success(own)] * 3, "", *_effort(own), ""]
            for name, own in self.floors.items()
        ]
        header = ["Model", "Under grey", "Mean", "In the worst case", "Which is", "Seeds"]
        return Table(
            "leaderboard",
            [*header, "Training frames", "Training time", "Form"],
            body,
            "Tasks solved in per cent, with 95% intervals. The rank goes by the mean over the "
            f"nuisances. A model below {self.needed:.0%} under grey, which is halfway from the "
            "highest floor to 100%, has no rank. A simplified form has its paper's kind of loss, "
            "on the networks that all share. Training frames are the mean for one training, and "
            "its time is the median; stored rows were timed on another machine. " + self._remark(),
        )

    def _name(self, label: str, place: int | None = None) -> Entry:
        is_stored = label not in self.own and label not in self._measured_floors
        values = {"Rank": place, "{}": label, "Stored": is_stored}
        return Entry(f"{place}. {label}" if place else label, values)

    def _transfer(self) -> list[Picture]:
        """One, unless no model was tested under a nuisance that it did not train under."""
        tested = {label: self.tested[label] for label in self.models if label in self.tested}
        if not tested:
            return []
        matrix = Matrix.by_condition(tested, self.matrix.columns[1:], self.floors)
        where = "by the model that trained under grey, and meets each nuisance only in the test"
        return [matrix.grid("transfer", where, self._remark())]


def _kind(model: Rows) -> tuple[str, str, str]:
    cell = next(iter(model))
    return cell.objective, cell.form, cell.variant


def _form(model: Rows) -> str:
    objective, form, _ = _kind(model)
    lacks = LISTINGS[objective].lacks if objective in LISTINGS and form == "simplified" else ""
    return f"{form}: {lacks}" if lacks else form


def _mean(model: Rows, nuisances: Sequence[str]) -> Rows:
    """A cell for each seed that has grey and all the nuisances. They share their tasks."""
    means = {}
    for cell, grey in model.where(condition="grey").metrics.items():
        each = [model.metrics.get(replace(cell, condition=name)) for name in nuisances]
        if each and all(each):
            rate = np.mean([own["success"] for own in each if own])
            means[cell] = {"success": float(rate), "tasks": grey["tasks"]}
    return Rows(means)


def _bears_on(found: Sequence[Difference], objective: str) -> bool:
    others = re.compile(rf"tunings\.(?!{re.escape(objective)}\.)")
    return any(not others.match(name) for name, *_ in found)


def _effort(model: Rows) -> list[Entry]:
    """Its seeds, and the frames and the time of one training."""
    seconds = model.values("train_seconds")
    return [
        number(len({cell.seed for cell in model})),
        number(model.mean("train_frames"), ",.0f"),
        pixels.training_time(float(np.median(seconds)) if len(seconds) else math.nan),
    ]


def _stored(rows: Rows, version: int) -> tuple[Rows, list[Difference], str]:
    """Ours for the same world and version, how their settings differ, and that in a sentence."""
    part = next(iter(rows)).part
    for path in sorted(published.LEADERBOARD.glob("*.csv")):
        theirs: Any = published.settings(path).get(part)
        if theirs and (stored := published.read(path).where(part=part)).mean(VERSION) == version:
            tunings = theirs["tunings"]
            settings = as_json(restored(theirs, rows.settings), tunings)
            found = differences(settings, as_json(rows.settings, tunings))
            said = describe(_gathered(found, len(tunings)), "there", "here", 3)
            return stored, found, f"The stored rows had other settings: {said}." if found else ""
    return Rows({}), [], ""


def _gathered(found: list[Difference], tunings: int) -> list[Difference]:
    """A difference that all the tunings have is given once, as `--set` would name it."""
    brief = [(re.sub(r"^tunings\.\w+\.", "", name), there, here) for name, there, here in found]
    shown = []
    for own, short in zip(found, brief, strict=True):
        if (difference := short if brief.count(short) == tunings else own) not in shown:
            shown.append(difference)
    return shown
