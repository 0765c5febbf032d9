"""`wm-bench spectrum`"""

import json as json_format
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from wm_agents import theory
from wm_bench import logs
from wm_bench.logs import spectrum as study
from wm_bench.logs.analysis import analyse
from wm_bench.logs.frames import box
from wm_envs import datasets

ROWS = 12
"""Of many modes, the table shows the first so many, and those that some objective keeps."""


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
    """
    weights, usual = theory.LossWeights(sigma2, beta, lam), Path(f"{data.resolve().stem}-modes")
    dataset = datasets.read(data, observation, action, episode)
    print(*dataset.describe(), sep="\n", file=sys.stderr)
    analysis = analyse(dataset, k, weights, components, images, usual, _bar)
    summary = analysis.summary()
    drawn = [f"the modes are drawn in {analysis.images}"] if analysis.images else []
    for note in [*summary["notes"], *drawn]:
        print(f"note: {note}", file=sys.stderr)
    if json:
        print(json_format.dumps(summary))
    else:
        _show(analysis.log, analysis.findings, analysis.solutions, k)
    for warning in summary["warnings"]:
        print(f"warning: {warning}", file=sys.stderr)


def _bar(log: logs.Log, task: str) -> Iterator[logs.Piece]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task(task, total=log.transitions)
        for piece in log:
            yield piece
            progress.advance(bar, len(piece.actions))


def _show(
    log: logs.Log, findings: study.Findings, solutions: dict[str, theory.Solution], k: int
) -> None:
    modes = findings.spectrum
    count = len(modes.variance)
    held = (
        "" if findings.share_held is None else f", with {findings.share_held:.0%} of the variance"
    )
    print(
        f"transitions: {findings.transitions:,}; episodes: {findings.episodes:,}; "
        f"modes: {count:,}{held}; misfit: {findings.misfit:.3f}\n"
    )

    shown = set(range(count if count <= 2 * ROWS else ROWS))
    shown = shown.union(*(solution.kept for solution in solutions.values()))
    table = Table(box=None, padding=(0, 1, 0, 0))
    for title in ("mode", "variance", "persistence", "control", "predictability", "misfit"):
        table.add_column(title, justify="right", no_wrap=True)
    table.add_column("where", overflow="fold")
    shares = np.column_stack([modes.persistence, modes.control, modes.predictability, modes.misfit])
    for mode in sorted(shown):
        cells = [f"{modes.variance[mode]:.4g}", *(f"{share:z.3f}" for share in shares[mode])]
        table.add_row(str(mode), *cells, log.place(modes.directions[mode]))
    Console(width=100, markup=False, emoji=False, highlight=False).print(table)
    if len(shown) < count:
        print(f"and {count - len(shown):,} more, which no objective keeps")

    print(f"\nWith a latent of {k}:")
    for name, solution in solutions.items():
        dropped = sorted(set(range(count)) - set(solution.kept))
        print(f"  {name:8} keeps {_ranges(solution.kept)}; drops {_ranges(dropped)}")

    best = int(modes.predictability.argmax())
    place = log.place(modes.directions[best])
    if frame := log.frame:
        place += ", rows {}-{} and columns {}-{}".format(*box(frame, modes.directions[best]))
    print(f"\nThe most predictable is mode {best} ({modes.predictability[best]:.4f}): {place}.")


def _ranges(modes: list[int]) -> str:
    """Such as "0, 1, 4-9"."""
    runs = np.split(np.array(modes), np.flatnonzero(np.diff(modes) > 1) + 1)
    parts = [f"{run[0]}-{run[-1]}" if len(run) > 3 else ", ".join(map(str, run)) for run in runs]
    return ", ".join(parts) or "none"
