"""Any table of models under conditions, or along a knob: their success, and what they kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from wm_bench.pixels.tasks import World
from wm_bench.report import charts, paired, pixels
from wm_bench.report.section import LABELS, Picture, Section, Table, listed
from wm_bench.runs.rows import Rows

Line = Mapping[str, Rows]
"""One model's cells, over their seeds, in each column that it has."""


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

    def shaded(self) -> list[Picture | Table]:
        """For columns that are in no order. The first is the one that the others lose against."""
        lines, (base, *others) = self.filled(), self.columns
        titles = [name.replace("-", "\n") for name in self.columns]
        success = [[own.mean("success") for own in line] for line in lines.values()]
        success += [[own.mean("success")] * len(titles) for own in self.floors.values()]
        shares = [[*map(pixels.share, line)] for line in lines.values()]
        lost = [
            [label, *(paired.describe(paired.points_lost(own, first)) for own in rest)]
            for label, (first, *rest) in lines.items()
        ]
        return [
            Picture(
                "success",
                charts.grid([*lines, *self.floors], titles, success),
                "The share of the tasks solved under each condition.",
            ),
            Picture(
                "shares",
                charts.grid([*lines], titles, shares),
                "The nuisance's share of the latent's variance.",
            ),
            Table(
                ["", *others],
                [line for line in lost if any(line[1:])],
                f"Points of success lost against {base}. {paired.METHOD}",
            ),
        ]

    def curves(self, name: str, knob: str = "") -> list[Picture | Table]:
        """For columns that are the values of a knob."""
        share = f"the {pixels.nuisance_word(self.groups().values())}'s share of the latent"
        measures = {"tasks solved": lambda own: own.values("success"), share: pixels.shares}
        panels = {
            f"{title} (%)": [
                [100 * measure(own) for own in line] for line in self.filled().values()
            ]
            for title, measure in measures.items()
        }
        figure = charts.curves(
            panels, [*self.lines], self.columns, knob, pixels.levels(self.floors)
        )
        body = [[label, *map(_summary, line)] for label, line in self.filled().items()]
        body += [
            [label, *[paired.percent(own)] * len(self.columns)]
            for label, own in self.floors.items()
        ]
        caption = "A dot is a seed, and a line joins the means. The axis is not to scale."
        return [
            Picture(name, figure, caption),
            Table([knob, *self.columns], body, f"Mean success, and in brackets {share}."),
        ]


def section(rows: Rows, world: World) -> Section:
    """For an experiment that has none of its own."""
    models, floors = models_of(rows), pixels.references(rows, world.tasks.floors)
    conditions = sorted({cell.condition for cell in rows}, key=lambda name: (name != "grey", name))
    matrix, worst = Matrix.by_condition(models, conditions, floors), []
    for label, line in matrix.lines.items():
        rate, name = min((own.mean("success"), name) for name, own in line.items())
        worst.append(f"{label} {rate:.0%} under {name}")
    said = [f"Tasks solved in the worst case: {listed(worst)}."] if worst else []
    return Section(
        f"{next(iter(rows)).experiment.capitalize()}: {world.title}",
        " ".join([*said, pixels.floor_verdict(models, floors)]),
        f"Each model trains and plans under each condition. {world.tasks.rule}",
        [*matrix.shaded(), pixels.probe_picture(matrix.groups())] if models else [],
    )


def _summary(rows: Rows) -> str:
    share = f" ({pixels.share(rows):.0%})" if len(pixels.shares(rows)) else ""
    return paired.percent(rows) + share
