"""From a log's file to what each objective would keep of it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from wm_agents import theory
from wm_agents.files import check_writable
from wm_agents.spectrum.subspace_losses import FAINT
from wm_bench import logs
from wm_bench.logs import spectrum as study
from wm_bench.logs.frames import box
from wm_bench.logs.retained import Retained, printable, retained_of
from wm_bench.logs.standardised import StandardisedLog
from wm_envs import checks, datasets

ROWS = 12
"""Of many modes, a table shows the first so many, and those that some objective keeps."""


@dataclass(frozen=True)
class Analysis:
    log: logs.Log
    findings: study.Findings
    solutions: dict[str, theory.Solution]
    retained: Retained
    images: Path | None
    """The folder in which the modes were drawn."""

    @property
    def notes(self) -> list[str]:
        return study.omissions(self.log, self.findings) + self.retained.notes()

    @property
    def warnings(self) -> list[str]:
        return self.log.dataset.warnings + study.warnings(self.log, self.findings)

    def shown_modes(self) -> list[int]:
        count = len(self.findings.spectrum.variance)
        first = range(count if count <= 2 * ROWS else ROWS)
        return sorted(set(first).union(*(own.kept for own in self.solutions.values())))

    def mode_table(self) -> list[list[str]]:
        """A header, and a line for each of the shown modes."""
        modes = self.findings.spectrum
        shares = np.stack([modes.persistence, modes.control, modes.predictability, modes.misfit])
        header = ["mode", "variance", "persistence", "control", "predictability", "misfit", "where"]
        return [header] + [
            [
                str(mode),
                f"{modes.variance[mode]:.4g}",
                *(f"{share:z.3f}" for share in shares[:, mode]),
                printable(self.log.place(modes.directions[mode])),
            ]
            for mode in self.shown_modes()
        ]

    def summary(self) -> dict[str, Any]:
        """As JSON values."""
        log, findings, solutions = self.log, self.findings, self.solutions
        modes = findings.spectrum
        summary = {
            "variance": modes.variance.tolist(),
            "persistence": modes.persistence.tolist(),
            "control": modes.control.tolist(),
            "predictability": modes.predictability.tolist(),
            "misfit": findings.misfit,
            "kept": {name: solution.kept for name, solution in solutions.items()},
            "scores": {name: solution.scores for name, solution in solutions.items()},
            "mode_misfit": modes.misfit.tolist(),
            "most_predictable": int(modes.predictability.argmax()),
            "transitions": findings.transitions,
            "episodes": findings.episodes,
            "columns": self.retained.columns,
            "retained": {name: own.tolist() for name, own in self.retained.shares.items()},
            "ranks": {name: own.rank for name, own in self.retained.subspaces.items()},
            "standardised": self.retained.standardised,
            "warnings": self.warnings,
            "notes": self.notes,
            "read": log.dataset.describe(),
        }
        if frame := log.frame:
            summary["places"] = [log.place(direction) for direction in modes.directions]
            summary["boxes"] = [box(frame, direction) for direction in modes.directions]
        if study.is_reduced(log):
            summary["share_held"] = findings.share_held
        else:
            summary["directions"] = modes.directions.tolist()
            summary["constant"] = [log.name(column) for column in findings.constant]
        return summary


def analyse(
    dataset: datasets.Dataset,
    k: int,
    weights: theory.LossWeights,
    components: int,
    images: Path | None,
    usual_images: Path | None = None,
    progress: study.Progress = lambda log, _: log,
    standardise: bool = False,
    out: Path | None = None,
) -> Analysis:
    """The modes of frames are drawn in `images`, or else in `usual_images`. `out` gets a page."""
    checks.integer("--k", k, 1, study.MAX_MODES)
    checks.integer("--components", components, 1, study.MAX_MODES)
    log = logs.Log(dataset)
    if k > (most := min(log.width, components) if study.is_reduced(log) else log.width):
        raise ValueError(f"k must be from 1 to the number of modes, at most {most}; got {k}")
    if not (frame := log.frame) and images:
        raise ValueError(f"--images needs frames, but the observations have shape {log.shape}")
    if folder := (images or usual_images) if frame else None:
        from wm_bench.report import mode_images

        folder = images or mode_images.folder_for(dataset.path, folder)
        mode_images.earlier_images(folder)
        check_writable(folder / mode_images.SHEET)
    if out:
        from wm_bench.report import log_page

        log_page.earlier_files(out)
        check_writable(out / log_page.PAGE)
    if standardise:
        log = StandardisedLog(log, progress)
    findings = study.measure(log, components, progress)
    modes = findings.spectrum
    solutions = {
        name: theory.solve(name, modes.variance, modes.predictability, k, weights, modes.control)
        for name in theory.SCORED
    }
    # Chance gives any mode a little control, which the search for subspaces also disregards.
    inverse = solutions["inverse"]
    clear = [mode for mode in inverse.kept if inverse.scores[mode] > FAINT]
    solutions["inverse"] = replace(inverse, kept=clear)
    if folder and frame:
        mode_images.write_images(folder, modes, frame, dataset.path)
    analysis = Analysis(log, findings, solutions, retained_of(log, findings, k, weights), folder)
    if out:
        log_page.write(analysis, out)
    return analysis
