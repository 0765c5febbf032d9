"""When a nuisance has entered a latent, and when a value has left it."""

from collections.abc import Mapping
from dataclasses import replace

from wm_bench.cell import Cell

ENTERS = 0.25
"""The least share of the latent's variance that a nuisance has if it has entered."""
LEAVES = 0.2
"""A value has left if its probe's R² is more than this below that under grey."""

Metrics = Mapping[str, float]


def losses(cells: Mapping[Cell, Metrics], cell: Cell) -> dict[str, float]:
    """Each value's R² under grey, with the same objective and seed, less that in the cell."""
    own, plain = cells[cell], replace(cell, condition="grey")
    grey = cells.get(plain) or cells.get(plain.unswept, {})  # A strength is not swept under grey.
    probes = [name for name in own if name.startswith("r2_") and name in grey]
    return {name.removeprefix("r2_"): grey[name] - own[name] for name in probes}


def with_leaves(cells: Mapping[Cell, Metrics]) -> dict[Cell, Metrics]:
    """A cell that has `enters` gains `leaves_NAME`, which it cannot know by itself."""
    found = dict(cells)
    for cell in (cell for cell, own in cells.items() if "enters" in own):
        left = {f"leaves_{n}": float(lost > LEAVES) for n, lost in losses(cells, cell).items()}
        found[cell] = {**cells[cell], **left}
    return found
