"""`wm-bench spectrum`"""

import json as json_format
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import tyro
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from wm_agents import theory
from wm_bench import logs
from wm_bench.logs.analysis import Analysis, analyse
from wm_bench.logs.frames import box
from wm_bench.logs.retained import printable
from wm_envs import datasets

ROWS = 64
"""The most columns that the table lists."""


def spectrum(
    data: Path,
    /,
    k: int,
    sigma2: float = theory.LossWeights.sigma2,
    beta: float = theory.LossWeights.beta,
    lam: float = theory.LossWeights.lam,
    observation: tuple[str, ...] = (),
    action: tuple[str, ...] = (),
    episode: str | None = None,
    components: int = 128,
    images: Path | None = None,
    json: bool = False,
    standardise: Annotated[bool, tyro.conf.arg(aliases=["--standardize"])] = False,
    out: Path | None = None,
) -> None:
    """Estimate the modes of logged transitions, and show what each objective would keep and drop.

    Args:
        data: A log in any of the layouts of docs/logs.md, such as a CSV or a LeRobot folder.
        k: The width of the latent.
        sigma2: σ², the decoder's noise variance, in the data's units. uint8 frames span 0 to 1.
        beta: β, the weight of the prior (VAE, E2C) or of latent prediction (Dreamer).
        lam: λ, the weight of latent prediction in E2C.
        observation: The column of frames, or the columns of vectors; by default the frames, or
            else what has a usual name. A pattern such as 'q*' stands for several.
        action: The columns of actions, or none; by default what has a usual name.
        episode: The column of episode ids, or none for one long recording.
        components: How many principal components of frames become modes.
        images: The folder for the modes of frames; by default NAME-modes, in this folder.
        json: Print unrounded JSON, and nothing else.
        standardise: Scale each column to a variance of 1 first. All but JEPA depend on units.
        out: A folder in which to write a page, report.html.
    """
    weights, usual = theory.LossWeights(sigma2, beta, lam), Path(f"{data.resolve().stem}-modes")
    dataset = datasets.read(data, observation, action, episode)
    print(*dataset.describe(), sep="\n", file=sys.stderr)
    analysis = analyse(dataset, k, weights, components, images, usual, _bar, standardise, out)
    drawn = [f"the modes are drawn in {analysis.images}"] if analysis.images else []
    written = [f"the page is {out / 'report.html'}"] if out else []
    for note in [*analysis.notes, *drawn, *written]:
        print(f"note: {note}", file=sys.stderr)
    if json:
        print(json_format.dumps(analysis.summary()))
    else:
        _show(analysis)
    for warning in analysis.warnings:
        print(f"warning: {warning}", file=sys.stderr)


def _bar(log: logs.Log, task: str) -> Iterator[logs.Piece]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task(task, total=log.transitions)
        for piece in log:
            yield piece
            progress.advance(bar, len(piece.actions))


def _show(analysis: Analysis) -> None:
    log, findings, retained = analysis.log, analysis.findings, analysis.retained
    modes = findings.spectrum
    count, shown = len(modes.variance), analysis.shown_modes()
    held = (
        "" if findings.share_held is None else f", with {findings.share_held:.0%} of the variance"
    )
    print(
        f"transitions: {findings.transitions:,}; episodes: {findings.episodes:,}; "
        f"modes: {count:,}{held}; misfit: {findings.misfit:.3f}\n"
    )
    _print_table(analysis.mode_table(), words=-1)
    if len(shown) < count:
        print(f"and {count - len(shown):,} more, which no objective keeps")

    print(f"\nWith a latent of {retained.latent}:")
    for name, solution in analysis.solutions.items():
        dropped = sorted(set(range(count)) - set(solution.kept))
        print(f"  {name:8} keeps {_ranges(solution.kept)}; drops {_ranges(dropped)}")

    unit = "mode" if log.frame else "column"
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
