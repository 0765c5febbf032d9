"""From a log's file to what each objective would keep of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wm_agents import theory
from wm_bench import logs
from wm_bench.logs import spectrum as study
from wm_bench.logs.frames import box
from wm_envs import checks, datasets


@dataclass(frozen=True)
class Analysis:
    log: logs.Log
    findings: study.Findings
    solutions: dict[str, theory.Solution]
    images: Path | None
    """The folder in which the modes were drawn."""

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
            "warnings": log.dataset.warnings + study.warnings(log, findings),
            "notes": study.omissions(log, findings),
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
) -> Analysis:
    """The modes of frames are drawn in `images`, or else in `usual_images`."""
    checks.integer("--k", k, 1, study.MAX_MODES)
    checks.integer("--components", components, 1, study.MAX_MODES)
    log = logs.Log(dataset)
    if k > (most := min(log.width, components) if study.is_reduced(log) else log.width):
        raise ValueError(f"k must be from 1 to the number of modes, at most {most}; got {k}")
    if not (frame := log.frame) and images:
        raise ValueError(f"--images needs frames, but the observations have shape {log.shape}")
    if folder := (images or usual_images) if frame else None:
        from wm_bench.report import mode_images

        mode_images.earlier_images(folder)
    findings = study.measure(log, components, progress)
    modes = findings.spectrum
    solutions = {
        name: theory.solve(name, modes.variance, modes.predictability, k, weights)
        for name in theory.OBJECTIVE_NAMES
    }
    if folder and frame:
        mode_images.write_images(folder, modes, frame)
    return Analysis(log, findings, solutions, folder)
