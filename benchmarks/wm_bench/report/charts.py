"""The kinds of figure that reports share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

MEASURED, REFERENCE, THEORY = "#3d7ebf", "#b4bac2", "#e8710a"
FLOOR = "#b3261e"
COLOURS = {
    "vae": "#0072b2",
    "obs": "#009e73",
    "e2c": "#e69f00",
    "dreamer": "#cc79a7",
    "jepa": "#d55e00",
}
"""Okabe and Ito's, which colour-blind readers can tell apart."""
LABEL_ROOM = 1.9
"""Inches for the names at the left."""

Paired = Mapping[str, Mapping[str, Mapping[int, float]]]
"""For each panel and condition, the value by seed."""


@dataclass(frozen=True)
class Bar:
    label: str
    values: np.ndarray
    """One for each seed. The bar is their mean."""
    text: str
    is_reference: bool = False
    interval: tuple[float, float] | None = None
    theory: float | None = None


def bars(
    panels: Mapping[str, Sequence[Bar]], axis_label: str, limit: float | None = None
) -> Figure:
    """Panels side by side, on one scale up to `limit`, with a row for each label."""
    labels = list(dict.fromkeys(bar.label for panel in panels.values() for bar in panel))
    figure = Figure((9, 1.1 + 0.33 * len(labels)), layout="constrained")
    row = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    longest = 0.0
    for axes, (title, panel) in zip(row, panels.items(), strict=True):
        for bar in panel:
            y, mean = labels.index(bar.label), bar.values.mean()
            axes.barh(y, mean, 0.66, color=REFERENCE if bar.is_reference else MEASURED)
            if len(bar.values) > 1:
                axes.plot(bar.values, [y + 0.2] * len(bar.values), ".", color="#222", markersize=4)
            if bar.interval:
                axes.plot(bar.interval, [y, y], "|-", color="#222", linewidth=1.2, clip_on=False)
            if bar.theory is not None:
                axes.plot([bar.theory] * 2, [y - 0.4, y + 0.4], color=THEORY, linewidth=2.2)
            end = max(*bar.values, *(bar.interval or ()), bar.theory or 0)
            longest = max(longest, end)
            axes.annotate(
                bar.text, (end, y), (5, 0), textcoords="offset points", va="center", fontsize=9,
                annotation_clip=False,
            )  # fmt: skip
        axes.set_title(title, fontsize=10)
        axes.set_xlabel(axis_label, fontsize=9)
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(axis="y", length=0)
        if limit:
            axes.set_xticks(np.linspace(0, limit, 5))
            axes.spines["bottom"].set_bounds(0, limit)
    row[0].set_xlim(0, (limit or longest) * (1.05 + 0.07 * len(panels)))
    row[0].set_yticks(range(len(labels)), labels)
    row[0].invert_yaxis()
    return figure


def pairs(panels: Paired, axis_label: str, floors: Mapping[str, float], others: Paired) -> Figure:
    """In each panel, a bar for each condition's mean per cent, and a line through each seed's.

    `others` are panels of results from elsewhere, to which the floors do not apply.
    """
    count = max(len(panels) + len(others), 1)
    figure = Figure((2.6 + 2.5 * count, 3.3), layout="constrained")
    row = figure.subplots(1, count, sharey=True, squeeze=False)[0]
    for axes, (title, conditions) in zip(row, {**panels, **others}.items(), strict=False):
        means = {name: np.mean([*own.values()]) for name, own in conditions.items()}
        labels = [f"{name}\n{mean:.1f}%" for name, mean in means.items()]
        axes.bar(labels, [*means.values()], 0.6, color=MEASURED if title in panels else REFERENCE)
        axes.tick_params(axis="x", labelsize=9)
        draw_floors(axes, floors if title in panels else {})
        seeds = sorted({seed for own in conditions.values() for seed in own})
        # One line for all seeds, with a gap after each.
        values = [own.get(seed, np.nan) for seed in seeds for own in [*conditions.values(), {}]]
        places = [*range(len(conditions)), np.nan] * len(seeds)
        axes.plot(places, values, ".-", color="#222", alpha=0.5, linewidth=0.7, clip_on=False)
        axes.set_title(title, fontsize=10)
        axes.set(ylabel=axis_label, ylim=(0, 100))
        axes.label_outer()
        axes.spines[["top", "right"]].set_visible(False)
    if floors and panels:
        figure.legend(
            *row[0].get_legend_handles_labels(), loc="outside right center", frameon=False
        )
    return figure


def draw_floors(axes: Axes, floors: Mapping[str, float]) -> None:
    """A labelled line at each per cent."""
    for dashes, (label, level) in enumerate(floors.items(), 1):
        text = f"{label.lower()}: {level:.1f}%"
        axes.axhline(level, label=text, color=FLOOR, linewidth=1.3, dashes=(3 * dashes, 2))


def grid(
    rows: Sequence[str],
    columns: Sequence[str],
    measured: Sequence[Sequence[float]],
    predicted: Sequence[Sequence[float]] | None = None,
    cell_width: float = 0.9,
) -> Figure:
    """Values from 0 to 1 as shaded cells, with a frame wherever `predicted` is 1."""
    size = (LABEL_ROOM + cell_width * len(columns), 0.8 + 0.45 * len(rows))
    figure = Figure(size, layout="constrained")
    axes = figure.subplots()
    values = np.reshape(measured, (len(rows), len(columns)))
    for (y, x), value in np.ndenumerate(values):
        if np.isnan(value):
            continue
        framed = predicted is not None and predicted[y][x] > 0.5
        cell = Rectangle((x - 0.46, y - 0.42), 0.92, 0.84, linewidth=2.5 * framed, edgecolor=THEORY)
        cell.set_facecolor((MEASURED, 0.07 + 0.93 * np.clip(value, 0, 1)))
        axes.add_patch(cell)
        colour = "white" if value > 0.7 else "#333"
        axes.text(x, y, f"{value:z.2f}", ha="center", va="center", color=colour)
    axes.set(xlim=(-0.5, max(len(columns), 1) - 0.5), ylim=(max(len(rows), 1) - 0.5, -0.5))
    axes.set_xticks(range(len(columns)), columns, fontsize=9)
    axes.set_yticks(range(len(rows)), rows)
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def film(
    strips: Mapping[str, Iterable[np.ndarray]], titles: Sequence[str], side: float = 1.5
) -> Figure:
    """A labelled row of frames for each strip. A frame is `side` inches wide."""
    figure = Figure(
        (LABEL_ROOM + side * len(titles), 0.3 + side * len(strips)), layout="constrained"
    )
    # Axes of its own for each frame would take several times as long.
    axes, half = figure.add_subplot(frame_on=False, anchor="W"), 0.46
    for y, frames in enumerate(strips.values()):
        for x, frame in zip(range(len(titles)), frames, strict=True):
            axes.imshow(
                frame, interpolation="none", extent=(x - half, x + half, y + half, y - half)
            )
    axes.set(xlim=(-half, len(titles) - 1 + half), ylim=(len(strips) - 1 + half, -half))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.set_xticks(range(len(titles)), titles, fontsize=9)
    axes.set_yticks(range(len(strips)), [*strips])
    return figure


@dataclass(frozen=True)
class Curve:
    x: ArrayLike
    y: ArrayLike
    dots: tuple[ArrayLike, ArrayLike] | None = None
    """Measurements to set beside it."""


def lines(panels: Mapping[str, Mapping[str, Curve]], x_label: str, y_label: str) -> Figure:
    """Panels of named curves, up to three in a row, each on a scale of its own."""
    columns = min(len(panels), 3)
    rows = -(-len(panels) // columns)
    figure = Figure((max(3 * columns, 5), 2.6 * rows), layout="constrained")
    for number, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, number)
        for label, curve in curves.items():
            (line,) = axes.plot(curve.x, curve.y, label=label, linewidth=1.4)
            if curve.dots:
                axes.plot(*curve.dots, "o", color=line.get_color(), markersize=5)
        axes.set_title(title, fontsize=10)
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.tick_params(labelsize=8)
        axes.locator_params(axis="x", nbins=4)
        axes.legend(fontsize=8, frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
    return figure
