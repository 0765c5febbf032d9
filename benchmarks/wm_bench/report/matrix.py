"""Any table of models under conditions, or along a knob: their success, and what they kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from wm_bench.pixels.tasks import World
from wm_bench.report import charts, paired, pixels
from wm_bench.report.entries import Entry
from wm_bench.report.section import LABELS, Picture, Section, Table
from wm_bench.report.text import listed
from wm_bench.runs.rows import Rows

Line = Mapping[str, Rows]
"""One model's cells, over their seeds, in each column that it has."""
SHARE = "the nuisance's share of the latent"
CURVES = "A dot is a seed, and a line joins the means. The axis is not to scale."


def models_of(rows: Rows, titles: Mapping[str, str] | None = None) -> dict[str, Rows]:
    """Each objective in each of its variants, by a label. `titles` are words for variants."""
    found = {}
    for objective in rows.objectives():
        own, name = rows.where(objective=objective), LABELS[objective]
        for variant in sorted({cell.variant for cell in own}):
            if titles and variant in titles:
                label = f"{name}, {titles[variant]}"
            else:
                label = f"{name} ({variant})" if variant else name
            found[label] = own.where(variant=variant)
    return found


def solves(subject: str, line: Line, place: str = "under {}") -> str:
    """A sentence. `place` is what it says of a column."""
    rates = [f"{own.mean('success'):.0%} {place.format(name)}" for name, own in line.items()]
    return f"{subject} solves {listed(rates)}."


@dataclass(frozen=True)
class Matrix:
    lines: Mapping[str, Line]
    """By each model's label."""
    columns: Sequence[str]
    floors: Mapping[str, Rows]

    @classmethod
    def by_condition(
        cls, models: Mapping[str, Rows], conditions: Sequence[str], floors: Mapping[str, Rows]
    ) -> Self:
        lines = {
            label: {
                name: own.where(condition=name) for name in own.present("condition", conditions)
            }
            for label, own in models.items()
        }
        return cls(lines, conditions, floors)

    def groups(self) -> dict[str, Rows]:
        """Every entry, by its line and its column."""
        return {
            f"{label}, {name}": own
            for label, line in self.lines.items()
            for name, own in line.items()
        }

    def filled(self) -> dict[str, list[Rows]]:
        """Each line with an entry for every column, which may have no cells."""
        return {
            label: [line.get(name, Rows({})) for name in self.columns]
            for label, line in self.lines.items()
        }

    def shaded(self, remark: str = "") -> list[Picture | Table]:
        """For columns that are in no order. The first is the one that the others lose against.

        `remark` ends the captions of the pictures' tables.
        """
        lines, said = self.filled(), "The nuisance's share of the latent's variance."
        body = [[label, *map(pixels.share_entry, line)] for label, line in lines.items()]
        caption = f"{said} {pixels.OVER_SEEDS} {remark}"
        table = Table("shares", ["Model", *self.columns], body, caption)
        return [
            self.grid("success", "under each condition", remark),
            charts.shaded(table, self._titles(), said),
            paired.table(lines, self.columns),
        ]

    def grid(self, name: str, where: str, remark: str = "") -> Picture:
        """Each entry's success, and the floors'."""
        lines = self._with_floors()
        # With decimals in the intervals, ten columns would be too small to read in a paper.
        body = [[n, *(pixels.success(own, ".0f") for own in line)] for n, line in lines.items()]
        caption = f"Tasks solved in per cent {where}. {remark}"
        table = Table(name, ["Model", *self.columns], body, caption)
        return charts.shaded(table, self._titles(), f"The share of the tasks solved {where}.")

    def curves(self, name: str, knob: str = "") -> list[Picture | Table]:
        """For columns that are the values of a knob."""
        lines = self.filled()
        taken = {label: _curve([*map(pixels.shares, line)]) for label, line in lines.items()}
        figure = charts.lines(
            {"tasks solved": self.solved(), SHARE: taken}, knob, "%", self.columns
        )
        return [Picture(name, figure, CURVES), self.table(name, knob)]

    def solved(self) -> dict[str, charts.Curve]:
        """Each line's success along the columns, and the floors."""
        lines, ends = self.filled().items(), [-1, len(self.columns)]
        found = {label: _curve([own.values("success") for own in line]) for label, line in lines}
        for label, own in self.floors.items():
            level = [100 * own.mean("success")] * 2
            found[f"{label}: {_summary(own)}"] = charts.Curve(ends, level, is_floor=True)
        return found

    def table(self, name: str, knob: str) -> Table:
        body = [[label, *map(_summary, line)] for label, line in self._with_floors().items()]
        caption = f"Mean success{f' by {knob}' if knob else ''}, and in brackets {SHARE}."
        return Table(name, ["Model", *self.columns], body, caption)

    def _with_floors(self) -> dict[str, list[Rows]]:
        return self.filled() | {n: [own] * len(self.columns) for n, own in self.floors.items()}

    def _titles(self) -> list[str]:
        return [name.replace("-", "\n") for name in self.columns]


def section(rows: Rows, world: World) -> Section:
    """For an experiment that has none of its own."""
    models, floors = models_of(rows), pixels.references(rows, world.tasks.floors)
    conditions = sorted({cell.condition for cell in rows}, key=lambda name: (name != "grey", name))
    matrix = Matrix.by_condition(models, conditions, floors)
    said = [solves(label, line) for label, line in matrix.lines.items()]
    return Section(
        f"{next(iter(rows)).experiment.capitalize()}: {world.title}",
        " ".join([*said, pixels.floor_verdict(models, floors)]),
        f"Each model trains and plans under each condition. {world.tasks.rule}",
        [*matrix.shaded(), pixels.probe_picture(matrix.groups())] if models else [],
    )


def _curve(shares: Sequence[np.ndarray]) -> charts.Curve:
    """In per cent, through the mean of each column that has any seeds."""
    seeds = {place: 100 * own for place, own in enumerate(shares) if len(own)}
    dots = [place for place, own in seeds.items() for _ in own], np.hstack([[], *seeds.values()])
    return charts.Curve([*seeds], [own.mean() for own in seeds.values()], dots)


def _summary(rows: Rows) -> Entry:
    share = f" ({pixels.share(rows):.0%})" if len(pixels.shares(rows)) else ""
    text, solved = f"{rows.mean('success'):.1%}{share}" if rows else "", pixels.success(rows)
    interval = (text, *solved.interval[1:]) if solved.interval else None
    return Entry(text, {**solved.values, "{} share": pixels.share(rows)}, interval)
