"""Figures of the plane of predictability and size."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from wm_agents import theory
from wm_bench.linear.plane import HEIGHT, REFERENCE, line
from wm_bench.report import charts
from wm_bench.report.section import LABELS
from wm_bench.runs.rows import Rows

SHADES = LinearSegmentedColormap.from_list("won", ["#e6e8eb", "#8fb8e0"])


def figure(grids: Mapping[str, Rows]) -> Figure:
    """All the lines, and then each objective's line over the grid that it was trained on."""
    result, (first, *panels) = _panels(1 + len(grids), 3)
    weights = theory.LossWeights()
    for axes, (objective, own) in zip(panels, grids.items(), strict=True):
        weights, colour = weights_of(own), charts.COLOURS.get(objective, "#222")
        _cells(axes, own)
        if objective in theory.OBJECTIVE_NAMES:
            axes.plot(*line(objective, weights).T, color=colour, linewidth=2)
        axes.set_title(LABELS[objective], fontsize=10, color=colour)
    _lines(first, weights, 2)
    first.set_title("the theory's lines", fontsize=10)
    return result


def fingerprints(grids: Mapping[str, Rows]) -> Figure:
    """Each objective's measured boundary, over all five of the theory's."""
    result, panels = _panels(len(grids), 3.3)
    for axes, (objective, own) in zip(panels, grids.items(), strict=True):
        shares = _cells(axes, own)
        _lines(axes, weights_of(own), 1.4)
        # Wide, and behind the lines, so that it does not hide the one that it follows.
        axes.plot(*_border(shares > 0.5).T, color="#222", linewidth=5, zorder=1.9, label="measured")
        axes.set_title(LABELS[objective], fontsize=10)
    result.set_figwidth(result.get_figwidth() + charts.LABEL_ROOM)
    handles, labels = axes.get_legend_handles_labels()
    result.legend(handles, labels, loc="outside right center", fontsize=9, frameon=False)
    return result


def weights_of(rows: Rows) -> theory.LossWeights:
    return theory.LossWeights(**rows.first_details().get("weights", {}))


def _panels(count: int, inches: float) -> tuple[Figure, list[Axes]]:
    columns = min(count, 3)
    rows = -(-count // columns)
    result = Figure((inches * columns, inches * rows), layout="constrained")
    panels = [result.add_subplot(rows, columns, n + 1) for n in range(count)]
    for axes in panels:
        axes.plot(*REFERENCE, "o", color="#222", markersize=5, zorder=3)
        axes.set(xlim=(0, 1), ylim=(0, HEIGHT), xlabel="predictability a", ylabel="variance p/σ²")
    return result, panels


def _lines(axes: Axes, weights: theory.LossWeights, width: float) -> None:
    for objective, colour in charts.COLOURS.items():
        points = line(objective, weights)
        axes.plot(*points.T, color=colour, linewidth=width, label=LABELS[objective])


def _border(won: np.ndarray) -> np.ndarray:
    """The edges between cells (side, side) that differ, as points (n, 2) parted by NaNs."""
    gap = (np.nan, np.nan)
    edges = [[(i + 1, j), (i + 1, j + 1), gap] for i, j in np.argwhere(np.diff(won, axis=0))]
    edges += [[(i, j + 1), (i + 1, j + 1), gap] for i, j in np.argwhere(np.diff(won, axis=1))]
    return np.reshape(edges, (-1, 2)) * (1, HEIGHT) / len(won)


def _cells(axes: Axes, rows: Rows) -> np.ndarray:
    """Returns the share (side, side) of each cell's trainings that its mode won."""
    a, size, won = rows.values("predictability"), rows.values("size"), rows.winners()
    side = round(0.5 / a.min())
    extent = [(0, 1), (0, HEIGHT)]
    (wins, *edges), (counts, *_) = (
        np.histogram2d(a, size, side, extent, weights=each) for each in (won, None)
    )
    shares = np.divide(wins, counts, out=np.full_like(wins, np.nan), where=counts > 0)
    axes.pcolormesh(*edges, shares.T, cmap=SHADES, vmin=0, vmax=1, edgecolor="white", linewidth=0.4)
    if len(predicted := rows.values("predicted_mode_1")):
        wrong = won != predicted
        axes.plot(a[wrong], size[wrong], "x", color="#222", markersize=5)
    return shares
