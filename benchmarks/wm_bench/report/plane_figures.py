"""Who won in the plane of predictability and size, or of predictability and control."""

from collections.abc import Collection, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from wm_agents import theory
from wm_bench.linear.plane import HEIGHT, REFERENCE, SHARE, SOURCES, advantage, line
from wm_bench.report.lettering import Sheet, plain
from wm_bench.report.section import LABELS, Picture
from wm_bench.runs.rows import Rows

COLOURS = ("#0072b2", "#009e73", "#e69f00", "#cc79a7", "#d55e00")
"""Okabe and Ito's, which colour-blind readers can tell apart."""
SHADES = LinearSegmentedColormap.from_list("won", ["#e6e8eb", "#8fb8e0"])
DECIDED = 0.5
"""A model whose better mode has a lower R² than this kept neither."""
MOST_SIDE = 500


@plain()
def picture(name: str, grids: Mapping[str, Rows], judged: Collection[str]) -> Picture:
    """For each objective, who won in each system, under its own line or else all five.

    The second axis is control if the rows have one, and else size. The panel of an objective
    that is not `judged` is faint.
    """
    titles = [LABELS[own] if own in judged else f"{LABELS[own]}\nno verdict" for own in grids]
    figure, side = Sheet(), 3 if len(grids) > 1 else 4.6
    for axes, (own, rows) in zip(figure.panels(titles, side, side), grids.items(), strict=True):
        draw = _control if rows.having("control_share") else _size
        draw(axes, rows, own in judged)
        axes.set(xlim=(0, 1), xlabel="predictability a")
    lines = (each for axes in figure.axes for each in axes.get_legend_handles_labels()[0])
    figure.explain({str(each.get_label()): each for each in lines})
    caption = (
        "Blue: the cell's mode won. Grey: the reference won. White: neither, or no model. With "
        "several seeds the shade is their mean. On a coloured line, that score is the same for "
        "both modes. A cross marks where one of ours went against its own score."
    )
    if len(judged) < len(grids):
        caption += " A faint panel has no verdict, and shows no preference."
    return Picture(name, figure, caption)


def _size(axes: Axes, rows: Rows, judged: bool) -> None:
    shares = _cells(axes, rows, judged, "size", HEIGHT)
    axes.set(ylim=(0, HEIGHT), ylabel="variance p/σ²")
    axes.plot(*REFERENCE, "ko", zorder=3)
    on_trial = {cell.objective for cell in rows.where(form="linear")}
    for objective, colour in zip(theory.OBJECTIVE_NAMES, COLOURS, strict=True):
        if objective in on_trial or not on_trial:
            axes.plot(*line(objective, weights_of(rows)).T, color=colour, label=LABELS[objective])
    if judged and not on_trial:
        # Wide, and behind the lines, so that it does not hide the one that it follows.
        axes.plot(*_border(shares).T, color="#222", linewidth=4, zorder=1.9, label="measured")


def _control(axes: Axes, rows: Rows, judged: bool) -> None:
    _cells(axes, rows, judged, "control_share", 1)
    axes.set(ylim=(0, 1), ylabel="control's share c/a")
    axes.plot(REFERENCE[0], SHARE, "ko", zorder=3)
    a, share = np.meshgrid(*[np.linspace(0.005, 0.995, 100)] * 2)
    for source, colour in zip(SOURCES, COLOURS, strict=False):
        axes.contour(a, share, advantage(source, a, share), [0], colors=colour)
        axes.plot([], color=colour, label=source)


def kept(rows: Rows) -> np.ndarray:
    """Each model's R² of its better mode, or NaN."""
    return np.maximum(rows.values("r2_mode_0"), rows.values("r2_mode_1"))


def agreeing(rows: Rows) -> np.ndarray:
    """Whether each model kept the mode that the theory names."""
    return (kept(rows) >= DECIDED) & (rows.winners() == rows.values("predicted_mode_1"))


def weights_of(rows: Rows) -> theory.LossWeights:
    return theory.LossWeights(**rows.first_details().get("weights", {}))


def _border(shares: np.ndarray) -> np.ndarray:
    """The edges between cells (side, side) with different winners: points (n, 2) parted by NaNs."""
    won, gap = np.where(np.isnan(shares), np.nan, shares > 0.5), (np.nan, np.nan)
    upright, level = (np.argwhere(abs(np.diff(won, axis=axis)) > 0) for axis in (0, 1))
    edges = [[(i + 1, j), (i + 1, j + 1), gap] for i, j in upright]
    edges += [[(i, j + 1), (i + 1, j + 1), gap] for i, j in level]
    return np.reshape(edges, (-1, 2)) * (1, HEIGHT) / len(won)


def _cells(axes: Axes, rows: Rows, judged: bool, upwards: str, top: float) -> np.ndarray:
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
    mesh.set(edgecolor="white", alpha=1 if judged else 0.35)
    if rows.having("predicted_mode_1") and judged:
        wrong = ~agreeing(rows)
        axes.plot(a[wrong], size[wrong], "kX", markersize=8, markeredgecolor="white", zorder=3)
    return shares


def _side(centres: np.ndarray) -> int:
    """Of the coarsest grid with these centres, from 0 to 1. A run may lack any of its cells."""
    return min(range(1, MOST_SIDE), key=lambda n: abs(centres * n % 1 - 0.5).max().round(3))
