"""The plane of predictability a and size p/σ², with each objective's line of equal score."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from wm_agents import theory
from wm_bench.report import charts
from wm_bench.report.section import LABELS
from wm_bench.rows import Rows

HEIGHT = 2.4
"""The plane reaches from 0 to 1 in a, and from 0 to this in p/σ²."""
REFERENCE = (0.4, 1.2)
"""The mode through which the lines pass."""
SHADES = LinearSegmentedColormap.from_list("won", ["#e6e8eb", "#8fb8e0"])


def line(objective: str, weights: theory.LossWeights) -> np.ndarray:
    """Points (n, 2), close together, that score as much as the reference."""

    def score(a: np.ndarray | float, size: float) -> np.ndarray:
        variance, predictability = np.broadcast_arrays(size * weights.sigma2, a)
        return theory.scores(objective, variance, predictability, weights)

    if objective == "jepa":
        return np.linspace((REFERENCE[0], 0), (REFERENCE[0], HEIGHT), 1000)
    # Every other score is affine in the variance.
    a = np.linspace(0, 1, 1001)[1:]
    size = (score(*REFERENCE) - score(a, 0)) / (score(a, 1) - score(a, 0))
    return np.column_stack([a, size])


def distance(point: tuple[float, float], points: np.ndarray) -> float:
    """To the nearest of `points`, with the plane as a unit square."""
    return float(np.linalg.norm((points - point) / (1, HEIGHT), axis=1).min())


def figure(grids: Mapping[str, Rows]) -> Figure:
    """All the lines, and then each objective's line over the grid that it was trained on."""
    columns = min(len(grids) + 1, 3)
    rows = -(-(len(grids) + 1) // columns)
    result = Figure((3 * columns, 3 * rows), layout="constrained")
    first, *panels = (result.add_subplot(rows, columns, n + 1) for n in range(len(grids) + 1))
    weights = theory.LossWeights()
    for axes, (objective, grid) in zip(panels, grids.items(), strict=True):
        weights = theory.LossWeights(**grid.first_details()["weights"])
        _cells(axes, grid)
        axes.plot(*line(objective, weights).T, color=charts.COLOURS[objective], linewidth=2)
        axes.set_title(LABELS[objective], fontsize=10, color=charts.COLOURS[objective])
    for objective in theory.OBJECTIVE_NAMES:
        colour = charts.COLOURS[objective]
        first.plot(*line(objective, weights).T, color=colour, linewidth=2)
    first.set_title("the theory's lines", fontsize=10)
    for axes in (first, *panels):
        axes.plot(*REFERENCE, "o", color="#222", markersize=5)
        axes.set(xlim=(0, 1), ylim=(0, HEIGHT), xlabel="predictability a", ylabel="variance p/σ²")
    return result


def _cells(axes: Axes, grid: Rows) -> None:
    a, size, won = grid.values("predictability"), grid.values("size"), grid.winners()
    side = round(0.5 / a.min())
    extent = [(0, 1), (0, HEIGHT)]
    (wins, *edges), (counts, *_) = (
        np.histogram2d(a, size, side, extent, weights=each) for each in (won, None)
    )
    shares = np.divide(wins, counts, out=np.full_like(wins, np.nan), where=counts > 0)
    axes.pcolormesh(*edges, shares.T, cmap=SHADES, vmin=0, vmax=1, edgecolor="white", linewidth=0.4)
    wrong = won != grid.values("predicted_mode_1")
    axes.plot(a[wrong], size[wrong], "x", color="#222", markersize=5)
