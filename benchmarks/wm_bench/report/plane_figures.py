"""Figures of the plane of predictability and size."""

from collections.abc import Collection, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from wm_agents import theory
from wm_bench.linear.plane import HEIGHT, REFERENCE, SHARE, SOURCES, advantage, line
from wm_bench.report import charts, lettering
from wm_bench.report.lettering import Sheet, plain
from wm_bench.report.section import LABELS
from wm_bench.runs.rows import Rows

SHADES = LinearSegmentedColormap.from_list("won", ["#e6e8eb", "#8fb8e0"])
DECIDED = 0.5
"""A model whose better mode has a lower R² than this kept neither."""
TITLE_ROOM = 2.3
"""In inches."""
MOST_SIDE = 500


@plain()
def lines(grids: Mapping[str, Rows]) -> Figure:
    """All the lines, and then each objective's line over the grid that it was trained on."""
    result, (first, *panels) = _panels(1 + len(grids))
    weights = theory.LossWeights()
    for axes, (objective, own) in zip(panels, grids.items(), strict=True):
        weights, colour = weights_of(own), charts.COLOURS.get(objective, "#222")
        _cells(axes, own)
        if objective in theory.OBJECTIVE_NAMES:
            axes.plot(*line(objective, weights).T, color=colour, linewidth=2)
        axes.set_title(result.key.fit(LABELS[objective], TITLE_ROOM), fontsize=10, color=colour)
    _lines(first, weights, 2)
    first.set_title("the theory's lines", fontsize=10)
    _legend(result)
    return result


@plain()
def fingerprints(grids: Mapping[str, Rows], judged: Collection[str]) -> Figure:
    """The measured boundary of each objective that is `judged`, over all five of the theory's."""
    result, panels = _panels(len(grids))
    for axes, (objective, own) in zip(panels, grids.items(), strict=True):
        title = result.key.fit(LABELS[objective], TITLE_ROOM)
        shares = _cells(axes, own, faint=objective not in judged)
        _lines(axes, weights_of(own), 1.4)
        if objective in judged:
            # Wide, and behind the lines, so that it does not hide the one that it follows.
            axes.plot(*_border(shares).T, color="#222", linewidth=5, zorder=1.9, label="measured")
        axes.set_title(title if objective in judged else f"{title}\nno verdict", fontsize=10)
    _legend(result)
    return result


@plain()
def controls(grids: Mapping[str, Rows], judged: Collection[str]) -> Figure:
    """Who won along the axis of control, under the line of each score."""
    result, panels = _panels(len(grids), "control's share c/a", SHARE, 1)
    a, share = np.meshgrid(*[np.linspace(0.005, 0.995, 100)] * 2)
    for axes, (objective, own) in zip(panels, grids.items(), strict=True):
        _cells(axes, own, objective not in judged, "control_share", 1)
        for source, colour in zip(SOURCES, charts.COLOURS.values(), strict=False):
            axes.contour(a, share, advantage(source, a, share), [0], colors=colour, linewidths=1.4)
            axes.plot([], color=colour, label=source.partition(", ")[2])
        title = result.key.fit(LABELS[objective], TITLE_ROOM)
        axes.set_title(title if objective in judged else f"{title}\nno verdict", fontsize=10)
    _legend(result)
    return result


def kept(rows: Rows) -> np.ndarray:
    """Each model's R² of its better mode, or NaN."""
    return np.maximum(rows.values("r2_mode_0"), rows.values("r2_mode_1"))


def agreeing(rows: Rows) -> np.ndarray:
    """Whether each model kept the mode that the theory names."""
    return (kept(rows) >= DECIDED) & (rows.winners() == rows.values("predicted_mode_1"))


def weights_of(rows: Rows) -> theory.LossWeights:
    return theory.LossWeights(**rows.first_details().get("weights", {}))


def _panels(
    count: int, upwards: str = "variance p/σ²", reference: float = REFERENCE[1], top: float = HEIGHT
) -> tuple[Sheet, list[Axes]]:
    columns = min(count, 3)
    rows = -(-count // columns)
    # A single panel has its legend beside it, and several have theirs below.
    result = Sheet((3 * columns, 3.1 * rows + 0.5) if count > 1 else (5.2, 3.3))
    panels = [result.add_subplot(rows, columns, n + 1) for n in range(count)]
    for axes in panels:
        axes.plot(REFERENCE[0], reference, "o", color="#222", markersize=5, zorder=3)
        axes.set(xlim=(0, 1), ylim=(0, top), xlabel="predictability a", ylabel=upwards)
    return result, panels


def _legend(result: Figure) -> None:
    lines = {
        label: handle
        for axes in result.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    count = len(result.axes)
    place = "outside lower center" if count > 1 else "outside right center"
    columns = {1: 1, 2: 3}.get(count, 6)
    lettering.legend(result, [*lines.values()], [*lines], loc=place, ncols=columns, fontsize=9)


def _lines(axes: Axes, weights: theory.LossWeights, width: float) -> None:
    for objective, colour in charts.COLOURS.items():
        points = line(objective, weights)
        axes.plot(*points.T, color=colour, linewidth=width, label=LABELS[objective])


def _border(shares: np.ndarray) -> np.ndarray:
    """The edges between cells (side, side) with different winners: points (n, 2) parted by NaNs."""
    won, gap = np.where(np.isnan(shares), np.nan, shares > 0.5), (np.nan, np.nan)
    upright, level = (np.argwhere(abs(np.diff(won, axis=axis)) > 0) for axis in (0, 1))
    edges = [[(i + 1, j), (i + 1, j + 1), gap] for i, j in upright]
    edges += [[(i, j + 1), (i + 1, j + 1), gap] for i, j in level]
    return np.reshape(edges, (-1, 2)) * (1, HEIGHT) / len(won)


def _cells(
    axes: Axes, rows: Rows, faint: bool = False, upwards: str = "size", top: float = HEIGHT
) -> np.ndarray:
    """Returns the share (side, side) of each cell's trainings that its mode won.

    That is NaN, and the cell stays white, if none of them kept a mode.
    """
    a, size, won = rows.values("predictability"), rows.values(upwards), rows.winners()
    decided = kept(rows) >= DECIDED
    sides = [_side(np.append(a, size / top))] * 2 if upwards == "size" else [_side(a), _side(size)]
    extent = [(0, 1), (0, top)]
    (wins, *edges), (counts, *_) = (
        np.histogram2d(a, size, sides, extent, weights=1.0 * each)
        for each in (won * decided, decided)
    )
    shares = np.divide(wins, counts, out=np.full_like(wins, np.nan), where=counts > 0)
    mesh = axes.pcolormesh(*edges, shares.T, cmap=SHADES, vmin=0, vmax=1, linewidth=0.4)
    mesh.set(edgecolor="white", alpha=0.35 if faint else 1)
    if rows.having("predicted_mode_1") and not faint:
        wrong = ~agreeing(rows)
        axes.plot(a[wrong], size[wrong], "x", color="#222", markersize=5)
    return shares


def _side(centres: np.ndarray) -> int:
    """Of the coarsest grid with these centres, from 0 to 1. A run may lack any of its cells."""
    return min(range(1, MOST_SIDE), key=lambda n: abs(centres * n % 1 - 0.5).max().round(3))
