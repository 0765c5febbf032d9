"""The kinds of figure that reports share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike

from wm_bench.report import lettering
from wm_bench.report.lettering import Key, Sheet, plain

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
PAGE_WIDTH, LABEL_ROOM = 9.4, 2.4
"""In inches: the widest figure that a page does not shrink, and the widest name beside one."""
DASHES = ("-", "--", ":", "-.")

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


@plain()
def bars(
    panels: Mapping[str, Sequence[Bar]], axis_label: str, limit: float | None = None
) -> Figure:
    """Panels side by side, on one scale up to `limit`, with a row for each label."""
    labels = list(dict.fromkeys(bar.label for panel in panels.values() for bar in panel))
    key, everyone = Key(), [bar for panel in panels.values() for bar in panel]
    names = [key.fit(label, LABEL_ROOM) for label in labels]
    figure = Sheet((9, 1.1 + max(0.33, lettering.height(names) + 0.06) * len(labels)), key)
    row = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    # In inches: a panel, and what its longest bar leaves of that for the number.
    inches = (8.8 - lettering.width(names)) / len(panels) - 0.15
    spare = min(lettering.width([bar.text for bar in everyone], 9) + 0.1, inches / 2)
    ends = np.hstack(
        [0, *([*bar.values, *(bar.interval or ()), bar.theory or 0] for bar in everyone)]
    )
    span = (limit or ends[np.isfinite(ends)].max() or 1) * inches / (inches - spare)
    for axes, (title, panel) in zip(row, panels.items(), strict=True):
        for bar in panel:
            _draw_bar(axes, bar, labels.index(bar.label), span / inches)
        axes.set_title(key.fit(title, inches), fontsize=10)
        axes.set_xlabel(axis_label, fontsize=9)
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(axis="y", length=0)
        if limit:
            axes.set_xticks(np.linspace(0, limit, 5 if inches > 2 else 3))
            axes.spines["bottom"].set_bounds(0, limit)
    row[0].set(xlim=(0, span), ylim=(max(len(labels), 1) - 0.4, -0.6))
    row[0].set_yticks(range(len(labels)), names)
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
def pairs(panels: Paired, axis_label: str, floors: Mapping[str, float], others: Paired) -> Figure:
    """In each panel, a bar for each condition's mean per cent, and a line through each seed's.

    `others` are panels of results from elsewhere, to which the floors do not apply.
    """
    key, count = Key(), max(len(panels) + len(others), 1)
    titles = [key.fit(title, 2.45) for title in {**panels, **others}]
    columns = min(count, 3)
    rows = -(-count // columns)
    figure = Sheet((2.6 + 2.5 * columns, (3 + lettering.height(titles)) * rows), key)
    for number, (title, conditions) in enumerate({**panels, **others}.items()):
        axes = figure.add_subplot(rows, columns, number + 1)
        means = {name: np.mean([*own.values()]) for name, own in conditions.items()}
        labels = [f"{name}\n{mean:.1f}%" for name, mean in means.items()]
        axes.bar(labels, [*means.values()], 0.6, color=MEASURED if title in panels else REFERENCE)
        axes.tick_params(axis="x", labelsize=9)
        _draw_floors(axes, floors if title in panels else {})
        seeds = sorted({seed for own in conditions.values() for seed in own})
        # One line for all seeds, with a gap after each.
        values = [own.get(seed, np.nan) for seed in seeds for own in [*conditions.values(), {}]]
        places = [*range(len(conditions)), np.nan] * len(seeds)
        axes.plot(places, values, ".-", color="#222", alpha=0.5, linewidth=0.7, clip_on=False)
        axes.set_title(titles[number], fontsize=10)
        axes.set(ylabel="" if number % columns else axis_label, ylim=(0, 100))
        axes.tick_params(labelleft=not number % columns)
        axes.spines[["top", "right"]].set_visible(False)
    if floors and panels:
        lettering.legend(
            figure, *figure.axes[0].get_legend_handles_labels(), loc="outside right center"
        )
    return figure


@plain()
def curves(
    panels: Mapping[str, Sequence[Sequence[np.ndarray]]],
    labels: Sequence[str],
    values: Sequence[str],
    knob: str,
    floors: Mapping[str, float],
) -> Figure:
    """Two panels of per cents, by curve, value of the knob and seed. The first has the floors."""
    key, room = Key(), 3.7 / max(len(values), 1)
    names = [key.fit(label, 3.8, 9) for label in labels]
    words = [value.replace(" ", "\n") for value in values]
    if lettering.width(words, 9) > 0.9 * room:  # They would touch, and so are turned upright.
        ticks = [key.fit(value, 2, 8, 1 if room < 0.3 else 2) for value in values]
        turn, points, below = 90, 8, lettering.width(ticks, 8)
    else:
        ticks = [key.fit(own, room, 9) for own in words]
        turn, points, below = 0, 9, lettering.height(ticks, 9)
    across = min(int(8.8 / (max(lettering.width(names, 9), 1.3) + 0.6)), 4)
    above = -(-(len(names) + len(floors)) // across) * (lettering.height(names, 9) + 0.07)
    figure = Sheet((9, 3.15 + above + below), key)
    row = figure.subplots(1, 2, gridspec_kw={"wspace": 0.06})
    for axes, (title, panel) in zip(row, panels.items(), strict=True):
        for number, curve in enumerate(panel):
            seeds = {place: own for place, own in enumerate(curve) if len(own)}
            style = _line_style(number)
            axes.plot([*seeds], [own.mean() for own in seeds.values()], label="curve", **style)
            for place, own in seeds.items():
                axes.plot([place] * len(own), own, ".", color=style["color"])
        axes.set_xticks(range(len(values)), ticks, rotation=turn, fontsize=points)
        axes.set(xlabel=knob, ylabel=title, xlim=(-0.5, max(len(values), 1) - 0.5), ylim=(-3, 103))
        axes.spines[["top", "right"]].set_visible(False)
    _draw_floors(row[0], floors)
    handles, texts = row[0].get_legend_handles_labels()
    if texts := names + texts[len(names) :]:
        lettering.legend(
            figure, handles, texts, loc="outside upper center", ncols=across, fontsize=9
        )
    return figure


def _line_style(number: int) -> dict[str, Any]:
    """The colours come round again after ten lines, and then the dashes change."""
    return {"color": f"C{number % 10}", "linestyle": DASHES[number // 10 % len(DASHES)]}


def _draw_floors(axes: Axes, floors: Mapping[str, float]) -> None:
    """A labelled line at each per cent."""
    for dashes, (label, level) in enumerate(floors.items(), 1):
        text = f"{label.lower()}: {level:.1f}%"
        axes.axhline(level, label=text, color=FLOOR, linewidth=1.3, dashes=(3 * dashes, 2))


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
    key = Key()
    names = [key.fit(row, LABEL_ROOM) for row in rows]
    titles = [key.fit(column, cell_width - 0.05, 9) for column in columns]
    # Up to a quarter too wide is still legible when shrunk.
    bands = -(-len(columns) // int((1.25 * PAGE_WIDTH - LABEL_ROOM) / cell_width)) or 1
    across = -(-len(columns) // bands) or 1
    tall = 0.2 + lettering.height(titles, 9) + max(0.45, lettering.height(names)) * len(rows)
    wide = max(lettering.width(names) + 0.2 + cell_width * across, 2.6)
    figure = Sheet((wide, bands * tall), key)
    panels = figure.subplots(bands, squeeze=False)[:, 0]
    for (y, column), value in np.ndenumerate(np.reshape(measured, (len(rows), len(columns)))):
        axes, x = panels[column // across], column % across
        if not np.isfinite(value):
            axes.text(x, y, "–", ha="center", va="center", color="#333")
            continue
        framed = predicted is not None and predicted[y][column] > 0.5
        cell = Rectangle((x - 0.46, y - 0.42), 0.92, 0.84, linewidth=2.5 * framed, edgecolor=THEORY)
        cell.set_facecolor((MEASURED, 0.07 + 0.93 * np.clip(value, 0, 1)))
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


@plain()
def film(
    strips: Mapping[str, Iterable[np.ndarray]], titles: Sequence[str], side: float = 1.5
) -> Figure:
    """A labelled row of frames for each strip. A frame is `side` inches wide."""
    key = Key()
    names = [key.fit(label, LABEL_ROOM) for label in strips]
    size = lettering.width(names) + 0.2 + side * len(titles), 0.3 + side * len(strips)
    figure = Sheet(size, key)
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
    axes.set_yticks(range(len(strips)), names)
    return figure


@dataclass(frozen=True)
class Curve:
    x: ArrayLike
    y: ArrayLike
    dots: tuple[ArrayLike, ArrayLike] | None = None
    """Measurements to set beside it."""


@plain()
def lines(panels: Mapping[str, Mapping[str, Curve]], x_label: str, y_label: str) -> Figure:
    """Panels of named curves, up to three in a row, each on a scale of its own."""
    key, columns = Key(), min(len(panels), 3)
    rows, wide = -(-len(panels) // columns), max(3, 5 / columns)
    titles = [key.fit(title, wide - 0.8) for title in panels]
    names = [[key.fit(name, wide - 1.3, 8, 1) for name in panel] for panel in panels.values()]
    # Below its panel, a legend hides no curve, however many there are.
    tall = 2.3 + lettering.height(titles) + 0.18 * max(map(len, names))
    figure = Sheet((wide * columns, tall * rows), key)
    for number, panel in enumerate(panels.values()):
        axes, handles = figure.add_subplot(rows, columns, number + 1), []
        for count, curve in enumerate(panel.values()):
            style, marker = _line_style(count), "." if np.size(curve.x) == 1 else ""
            handles += axes.plot(curve.x, curve.y, linewidth=1.4, marker=marker, **style)
            if curve.dots:
                axes.plot(*curve.dots, "o", color=style["color"], markersize=5)
        axes.set_title(titles[number], fontsize=10)
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.tick_params(labelsize=8)
        axes.locator_params(axis="x", nbins=4, integer=True, min_n_ticks=1)
        below = axes.transAxes + ScaledTranslation(0, -0.4, figure.dpi_scale_trans)
        place = {"loc": "upper left", "bbox_to_anchor": (0, 0), "bbox_transform": below}
        lettering.legend(axes, handles, names[number], fontsize=8, **place)
        axes.spines[["top", "right"]].set_visible(False)
    return figure
