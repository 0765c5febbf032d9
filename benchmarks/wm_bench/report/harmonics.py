"""The width at which the task enters a latent, beside two theories of it."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from wm_bench.report import charts, lettering
from wm_bench.report.lettering import Key, Sheet, plain
from wm_bench.report.section import LABELS, Picture, Table
from wm_bench.runs.rows import Rows

ENTERED = 0.5
"""The task has entered once it has so many of the latent's dimensions."""
THEORIES = {"counted_width": "the count of functions", "linear_width": "the linear theory"}


def cases(rows: Rows, titles: Mapping[str, str], place: str) -> dict[str, Rows]:
    """The cells of each objective under each nuisance, at all widths."""
    found = {}
    for objective in rows.objectives():
        own = rows.where(objective=objective)
        for name, title in titles.items():
            label = f"{place}, {title}"
            if objective != "jepa":
                label += f", {LABELS[objective]}"
            found[label] = _of_nuisance(own, name)
    return {label: own for label, own in found.items() if own}


def _of_nuisance(rows: Rows, name: str) -> Rows:
    return rows.select(lambda cell: cell.condition.rpartition("-k")[0] == name)


def entries(rows: Rows) -> np.ndarray:
    """For each seed, the least width at which the task had entered, or NaN if it never did."""
    found = []
    for seed in sorted({cell.seed for cell in rows}):
        own = rows.where(seed=seed)
        found.append(
            min(own.values("latent")[own.values("task_dimensions") >= ENTERED], default=np.nan)
        )
    return np.array(found, float)


def headline(groups: Mapping[str, Rows]) -> str:
    sentences = []
    for metric, name in THEORIES.items():
        errors = np.hstack([[], *(abs(entries(own) - own.mean(metric)) for own in groups.values())])
        sentences.append(
            f"{name.capitalize()} names the width in {np.sum(errors == 0)} of {len(errors)} cases, "
            f"and comes within one in {np.sum(errors <= 1)}."
        )
    measured = np.hstack([[], *map(entries, groups.values())])
    best = max((np.sum(measured == width) for width in measured), default=0)
    return " ".join([*sentences, f"The best constant answer names it in {best}."])


def blocks(groups: Mapping[str, Rows]) -> list[Picture | Table]:
    if not groups:
        return []
    widths = np.unique(np.hstack([own.values("latent") for own in groups.values()]))
    body = []
    for label, own in groups.items():
        at = [own.values("task_dimensions")[own.values("latent") == width] for width in widths]
        body.append([label, *(f"{each.mean():.2f}" if len(each) else "" for each in at)])
    return [
        Picture(
            "widths",
            _figure(groups),
            f"A dot is a seed: the least width at which the task had {ENTERED} dimensions. An "
            "arrow means that it had them at no width that ran.",
        ),
        Table(
            ["Width", *(f"{width:.0f}" for width in widths)],
            body,
            "The task's dimensions: the width times the share of the latent's variance that is "
            "left when the nuisance is held fixed.",
        ),
    ]


@plain()
def _figure(groups: Mapping[str, Rows]) -> Figure:
    key = Key()
    names = [key.fit(label, 3.2) for label in groups]
    figure = Sheet((8, 1.2 + (0.2 + lettering.height(names)) * len(groups)), key)
    axes, places = figure.add_subplot(), np.arange(len(groups))
    styles = [("o", charts.THEORY, 17), ("s", "#7a828c", 21)]
    for (metric, name), (marker, colour, size) in zip(THEORIES.items(), styles, strict=True):
        widths = [own.mean(metric) for own in groups.values()]
        axes.plot(
            widths, places, marker, color=colour, fillstyle="none", markersize=size, label=name
        )
    for place, own in enumerate(groups.values()):
        measured = entries(own)
        spread = place + np.linspace(-0.25, 0.25, len(measured) + 2)[1:-1]
        never = np.where(np.isnan(measured), own.values("latent").max() + 0.5, np.nan)
        axes.plot(measured, spread, ".", color=charts.MEASURED, label="" if place else "measured")
        axes.plot(never, spread, ">", color=charts.MEASURED)
    axes.set(xlabel="the latent's width at which the task enters", ylim=(len(groups) - 0.4, -0.6))
    axes.set_yticks(places, names)
    axes.locator_params(axis="x", integer=True)
    axes.spines[["top", "right"]].set_visible(False)
    handles = axes.get_legend_handles_labels()
    lettering.legend(figure, *handles, loc="outside upper center", ncols=3, markerscale=0.7)
    return figure
