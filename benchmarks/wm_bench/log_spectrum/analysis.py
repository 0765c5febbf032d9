"""From a log to what each objective would keep of it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wm_agents import theory
from wm_agents.spectrum.subspace_losses import FAINT
from wm_bench.log_spectrum.findings import Findings, omissions, warnings
from wm_bench.log_spectrum.flat_log import MAX_MODES, FlatLog
from wm_bench.log_spectrum.places import box
from wm_bench.log_spectrum.retained import Retained
from wm_bench.report.entries import number
from wm_bench.report.text import printable
from wm_envs import checks, datasets

ROWS = 12
"""Of many modes, a table shows the first so many, and those that some objective keeps."""


@dataclass(frozen=True)
class Analysis:
    log: FlatLog
    findings: Findings
    solutions: dict[str, theory.Solution]
    retained: Retained

    @property
    def notes(self) -> list[str]:
        return omissions(self.log, self.findings) + self.retained.notes()

    @property
    def warnings(self) -> list[str]:
        return self.log.dataset.warnings + warnings(self.log, self.findings)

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
                number(mode),
                number(modes.variance[mode], ".4g"),
                *(number(share, "z.3f") for share in shares[:, mode]),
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
            "transitions": log.transitions,
            "episodes": findings.episodes,
            "columns": self.retained.columns,
            "retained": {name: own.tolist() for name, own in self.retained.shares.items()},
            "ranks": {name: own.rank for name, own in self.retained.subspaces.items()},
            "standardised": bool(log.scale),
            "warnings": self.warnings,
            "notes": self.notes,
            "read": log.dataset.describe(),
        }
        if frame := log.frame:
            summary["places"] = [log.place(direction) for direction in modes.directions]
            summary["boxes"] = [box(frame, direction) for direction in modes.directions]
        if log.is_reduced:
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
    standardise: bool = False,
    progress: bool = False,
) -> Analysis:
    """For a latent of `k` numbers. Frames are reduced to up to `components` directions."""
    checks.integer("--k", k, 1, MAX_MODES)
    checks.integer("--components", components, 1, MAX_MODES)
    log = FlatLog(dataset, progress)
    if k > (most := min(log.width, components) if log.is_reduced else log.width):
        raise ValueError(f"k must be from 1 to the number of modes, at most {most}; got {k}")
    if standardise:
        log.standardise()
    findings = Findings(log, components)
    modes = findings.spectrum
    solutions = {
        name: theory.solve(name, modes.variance, modes.predictability, k, weights, modes.control)
        for name in theory.SCORED
    }
    # Chance gives any mode a little control, which the search for subspaces also disregards.
    inverse = solutions["inverse"]
    clear = [mode for mode in inverse.kept if inverse.scores[mode] > FAINT]
    solutions["inverse"] = replace(inverse, kept=clear)
    return Analysis(log, findings, solutions, Retained(log, findings, k, weights))
