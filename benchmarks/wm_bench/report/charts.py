"""The kinds of figure that reports share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from wm_bench.report import lettering
from wm_bench.report.entries import values_of
from wm_bench.report.lettering import ACROSS, Sheet, plain
from wm_bench.report.section import Picture, Table

MEASURED, REFERENCE, THEORY = "#3d7ebf", "#b4bac2", "#e8710a"
FLOOR = "#b3261e"
PAGE_WIDTH, LABEL_ROOM = 9.4, 2.4
"""In inches: the widest figure that a page does not shrink, and the widest name beside one."""
DASHES = ("-", "--", ":", "-.")


@dataclass(frozen=True)
class Bar:
    label: str
    values: np.ndarray
    """One for each seed. The bar is their mean."""
    text: str
    is_reference: bool = False
    interval: tuple[float, float] | None = None
    theory: float | None = None


@plain()
def bars(
    panels: Mapping[str, Sequence[Bar]], axis_label: str, limit: float | None = None
) -> Figure:
    """Panels side by side, on one scale up to `limit`, with a row for each label."""
    labels = list(dict.fromkeys(bar.label for panel in panels.values() for bar in panel))
    figure, everyone = Sheet(), [bar for panel in panels.values() for bar in panel]
    names = [figure.key.fit(label, LABEL_ROOM) for label in labels]
    # In inches: a panel, and what its longest bar leaves of that for the number.
    inches = (8.8 - lettering.width(names)) / min(len(panels) or 1, ACROSS) - 0.15
    spare = min(lettering.width([bar.text for bar in everyone], 9) + 0.1, inches / 2)
    ends = np.hstack(
        [0, *([*bar.values, *(bar.interval or ()), bar.theory or 0] for bar in everyone)]
    )
    span = (limit or ends[np.isfinite(ends)].max() or 1) * inches / (inches - spare)
    tall = 0.9 + max(0.33, lettering.height(names) + 0.06) * len(labels)
    made = figure.panels(panels, inches + 0.15, tall, lettering.width(names) + 0.2)
    for number, (axes, panel) in enumerate(zip(made, panels.values(), strict=True)):
        for bar in panel:
            _draw_bar(axes, bar, labels.index(bar.label), span / inches)
        axes.set(xlabel=axis_label, xlim=(0, span), ylim=(max(len(labels), 1) - 0.4, -0.6))
        axes.set_yticks(range(len(labels)), names)
        axes.tick_params(axis="y", length=0, labelleft=number % ACROSS == 0)
        if limit:
            axes.set_xticks(np.linspace(0, limit, 5 if inches > 2 else 3))
            axes.spines["bottom"].set_bounds(0, limit)
    return figure


def _draw_bar(axes: Axes, bar: Bar, y: int, per_inch: float) -> None:
    """Its number stands at its end. The seeds pass below that, so only a mark can be in the way."""
    end = mean = bar.values.mean()
    if np.isfinite(mean):
        axes.barh(y, mean, 0.66, color=REFERENCE if bar.is_reference else MEASURED)
    else:
        end = 0
    if len(bar.values) > 1:
        axes.plot(bar.values, [y + 0.31] * len(bar.values), ".", color="#222", markersize=4)
    if bar.interval:
        axes.plot(bar.interval, [y, y], "|-", color="#222", linewidth=1.2, clip_on=False)
        end = max(end, bar.interval[1])
    if bar.theory is not None:
        axes.plot([bar.theory] * 2, [y - 0.4, y + 0.4], color=THEORY, linewidth=2.2)
        if 0 < bar.theory - end < per_inch * (lettering.width([bar.text], 9) + 0.1):
            end = bar.theory
    axes.annotate(
        bar.text, (end, y), (4, 0), textcoords="offset points", va="center", fontsize=9,
        annotation_clip=False,
    )  # fmt: skip


@plain()
def grid(
    rows: Sequence[str],
    columns: Sequence[str],
    measured: Sequence[Sequence[float]],
    predicted: Sequence[Sequence[float]] | None = None,
    cell_width: float = 0.9,
) -> Figure:
    """Values from 0 to 1 as shaded cells, with a frame wherever `predicted` is 1.

    Columns for which a page has no room go on in a band below.
    """
    figure = Sheet()
    names = [figure.key.fit(row, LABEL_ROOM) for row in rows]
    titles = [figure.key.fit(column, cell_width - 0.05, 9) for column in columns]
    # Up to a quarter too wide is still legible when shrunk.
    bands = -(-len(columns) // int((1.25 * PAGE_WIDTH - LABEL_ROOM) / cell_width)) or 1
    across = -(-len(columns) // bands) or 1
    tall = 0.2 + lettering.height(titles, 9) + max(0.45, lettering.height(names)) * len(rows)
    wide = max(lettering.width(names) + 0.2 + cell_width * across, 2.6)
    figure.set_size_inches(wide, bands * tall)
    panels = figure.subplots(bands, squeeze=False)[:, 0]
    for (y, column), value in np.ndenumerate(np.reshape(measured, (len(rows), len(columns)))):
        axes, x = panels[column // across], column % across
        if not np.isfinite(value):
            axes.text(x, y, "–", ha="center", va="center", color="#333")
            continue
        cell = Rectangle((x - 0.46, y - 0.42), 0.92, 0.84, linewidth=2.5)
        cell.set_facecolor((MEASURED, 0.07 + 0.93 * np.clip(value, 0, 1)))
        if predicted and predicted[y][column] > 0.5:
            cell.set_edgecolor(THEORY)
        axes.add_patch(cell)
        text = f"{value:z.2f}" if value > -100 else "< -100"
        axes.text(x, y, text, ha="center", va="center", color="white" if value > 0.8 else "#222")
    for band, axes in enumerate(panels):
        own = titles[band * across :][:across]
        axes.set(xlim=(-0.5, across - 0.5), ylim=(max(len(rows), 1) - 0.5, -0.5))
        axes.set_xticks(range(len(own)), own, fontsize=9)
        axes.set_yticks(range(len(rows)), names)
        axes.xaxis.tick_top()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    return figure


def shaded(table: Table, titles: Sequence[str], caption: str, cell_width: float = 0.9) -> Picture:
    """The `grid` of a table's numbers and their theory. `titles` head its columns."""
    lines: Any = [[*map(values_of, line[1:])] for line in table.body]
    measured, predicted = (
        [[own.get(key, 0) for own in line] for line in lines] for key in ("{}", "{} theory")
    )
    figure = grid([line[0] for line in table.body], titles, measured, predicted, cell_width)
    return Picture(table.name, figure, caption, table)


@plain()
def film(
    strips: Mapping[str, Sequence[np.ndarray]], titles: Sequence[str], side: float = 1.5
) -> Figure:
    """A labelled row of frames for each strip. A frame is `side` inches wide."""
    figure = Sheet()
    names = [figure.key.fit(label, LABEL_ROOM) for label in strips]
    wide = lettering.width(names) + 0.2 + side * len(titles)
    figure.set_size_inches(wide, 0.3 + side * len(strips))
    # Axes of its own for each frame would take several times as long.
    axes, half = figure.add_subplot(frame_on=False, anchor="W"), 0.46
    for y, frames in enumerate(strips.values()):
        for x, frame in enumerate(frames[: len(titles)]):
            extent = x - half, x + half, y + half, y - half
            axes.imshow(frame, interpolation="none", extent=extent)
    axes.set(xlim=(-half, len(titles) - 1 + half), ylim=(len(strips) - 1 + half, -half))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.set_xticks(range(len(titles)), titles, fontsize=9)
    axes.set_yticks(range(len(strips)), names)
    return figure


@dataclass(frozen=True)
class Curve:
    x: ArrayLike
    y: ArrayLike
    dots: tuple[ArrayLike, ArrayLike] | None = None
    """Measurements to set beside it."""
    is_floor: bool = False


@plain()
def lines(
    panels: Mapping[str, Mapping[str, Curve]], x_label: str, y_label: str, ticks: Sequence[str] = ()
) -> Figure:
    """Panels of named curves. With `ticks`, which name x = 0, 1 and so on, they are per cents."""
    figure, wide = Sheet(), 9 / np.clip(len(panels), 1.5, ACROSS)
    room = (wide - 0.8) / max(len(ticks), 1)
    shown = [figure.key.fit(tick, 2, 8, 1 if room < 0.3 else 2) for tick in ticks]
    upright = lettering.width(shown, 8) > 0.9 * room
    made = figure.panels(panels, wide, 2.8 + (lettering.width(shown, 8) if upright else 0))
    names, handles = [*dict.fromkeys(name for panel in panels.values() for name in panel)], {}
    for axes, panel in zip(made, panels.values(), strict=True):
        for name, curve in panel.items():
            # The colours come round again after ten names, and then the dashes change.
            turns, colour = divmod(number := names.index(name), 10)
            marker = "." if np.size(curve.x) == 1 else ""
            style = f"C{colour}{marker}{DASHES[turns % len(DASHES)]}"
            (handles[name],) = axes.plot(curve.x, curve.y, style)
            if curve.is_floor:
                handles[name].set(color=FLOOR, linestyle=DASHES[1 + number % 3])
            if curve.dots:
                axes.plot(*curve.dots, f"C{colour}.")
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.locator_params(axis="x", nbins=4, integer=True, min_n_ticks=1)
        if ticks:
            axes.set_xticks(range(len(ticks)), shown, rotation=90 if upright else 0, fontsize=8)
            axes.set(xlim=(-0.5, len(ticks) - 0.5), ylim=(-3, 103))
    figure.explain(handles)
    return figure
