"""The analysis of a log, in a terminal."""

import numpy as np
from rich.console import Console
from rich.table import Table

from wm_bench.log_spectrum.analysis import Analysis
from wm_bench.log_spectrum.places import box
from wm_bench.report.text import printable

ROWS = 64
"""The most columns that the table lists."""


def show(analysis: Analysis) -> None:
    log, findings, retained = analysis.log, analysis.findings, analysis.retained
    modes = findings.spectrum
    count, shown = len(modes.variance), analysis.shown_modes()
    held = f", with {findings.share_held:.0%} of the variance" if log.is_reduced else ""
    print(
        f"transitions: {log.transitions:,}; episodes: {findings.episodes:,}; "
        f"modes: {count:,}{held}; misfit: {findings.misfit:.3f}\n"
    )
    _print_table(analysis.mode_table(), words=-1)
    if len(shown) < count:
        print(f"and {count - len(shown):,} more, which no objective keeps")

    print(f"\nWith a latent of {retained.latent}:")
    for name, solution in analysis.solutions.items():
        dropped = sorted(set(range(count)) - set(solution.kept))
        print(f"  {name:8} keeps {_ranges(solution.kept)}; drops {_ranges(dropped)}")

    unit = retained.unit
    print(f"\nThe R² of each {unit} on what is kept, allowing for modes that affect each other:\n")
    _print_table(lines := retained.table(ROWS), words=0)
    if more := len(retained.columns) - len(lines) + 1:
        print(f"and {more:,} more, of which less is kept; --json lists them")
    print("", *retained.sentences().values(), sep="\n")

    best = int(modes.predictability.argmax())
    place = printable(log.place(modes.directions[best]))
    if frame := log.frame:
        place += ", rows {}-{} and columns {}-{}".format(*box(frame, modes.directions[best]))
    print(f"\nThe most predictable is mode {best} ({modes.predictability[best]:.4f}): {place}.")


def _print_table(lines: list[list[str]], words: int) -> None:
    """The first line is the header. All columns but the one of `words` hold numbers."""
    table = Table(box=None, padding=(0, 1, 0, 0))
    for title in lines[0]:
        if title == lines[0][words]:
            table.add_column(title, overflow="fold")
        else:
            table.add_column(title, justify="right", no_wrap=True)
    for line in lines[1:]:
        table.add_row(*line)
    Console(width=100, markup=False, emoji=False, highlight=False).print(table)


def _ranges(modes: list[int]) -> str:
    """Such as "0, 1, 4-9"."""
    runs = np.split(np.array(modes), np.flatnonzero(np.diff(modes) > 1) + 1)
    parts = [f"{run[0]}-{run[-1]}" if len(run) > 3 else ", ".join(map(str, run)) for run in runs]
    return ", ".join(parts) or "none"
