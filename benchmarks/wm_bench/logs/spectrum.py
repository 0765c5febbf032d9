"""From a log to its modes, with what the user should know before trusting them."""

from dataclasses import dataclass, replace

import numpy as np

from wm_agents.spectrum import Moments, Spectrum, estimate
from wm_bench.logs.log import Log, Progress
from wm_bench.logs.reduction import reduce

MAX_MODES = 1024
"""Wider vectors are reduced as frames are."""
MISFIT_LIMIT = 0.05
FEEDBACK_LIMIT = 0.1
VARIANCE_ERROR_LIMIT = 0.05
LEAST_HELD = 0.9
"""Components that hold less of the variance get a note."""
AMPLE = 100
"""Transitions for each mode, below which chance alone spreads equal variances by 20%."""


@dataclass(frozen=True)
class Findings:
    spectrum: Spectrum
    """With directions among the log's own values, even if those were reduced."""
    transitions: int
    measured: int
    """The transitions that gave the figures. Any others chose the components."""
    episodes: int
    constant: list[int]
    """Of the observed values and then the actions, those that never change."""
    share_held: float | None
    """Of the whole variance, if the observations were reduced."""
    joint: np.ndarray
    """The covariance of (x, u, x′), where x is along the `components` if there are any."""
    components: np.ndarray | None
    """(d, width), orthonormal, if the observations were reduced."""
    column_variance: np.ndarray
    """(width,), of each observed value, in the units of `joint`."""

    @property
    def misfit(self) -> float:
        return float(self.spectrum.misfit.max())


def is_reduced(log: Log) -> bool:
    return log.frame is not None or log.width > MAX_MODES


def measure(log: Log, components: int, progress: Progress = lambda log, _: log) -> Findings:
    """Frames are read twice: to choose up to `components` directions, and to project on them."""
    if not log.transitions:
        raise ValueError(f"{log.path}: too few rows; no episode has two steps")
    reduced = reduce(log, components, progress) if is_reduced(log) else None
    moments = reduced.moments if reduced else Moments(log.width, log.action_width)
    for piece in () if reduced else progress(log, "estimating the modes"):
        moments.add(piece.observations, piece.actions)
    episodes = int((log.dataset.lengths > 0).sum())
    try:
        spectrum = estimate(moments, max(episodes * moments.transitions // log.transitions, 1))
    except ValueError as error:
        raise ValueError(f"{log.path}: {error}") from None
    constant, share, joint = spectrum.constant, None, moments.covariance()
    variances = reduced.variances if reduced else np.diag(joint)[: log.width]
    if reduced:
        constant = np.append(~reduced.varies, constant[moments.width :])
        share = min(float(spectrum.variance.sum() / variances.sum()), 1.0)
        directions = spectrum.directions.astype(np.float32) @ reduced.directions
        spectrum = replace(spectrum, directions=directions)
    columns, axes = np.flatnonzero(constant).tolist(), reduced.directions if reduced else None
    counts = log.transitions, moments.transitions, episodes
    return Findings(spectrum, *counts, columns, share, joint, axes, variances)


def omissions(log: Log, findings: Findings) -> list[str]:
    """What was left out of the estimate. The reader's own notes are in `Dataset.describe`."""
    notes = []
    values = sum(column < log.width for column in findings.constant)
    named = findings.constant
    if is_reduced(log):
        named = named[values:]
        if values:
            notes.append(f"constant, and left out: {values:,} of the {log.width:,} observed values")
        if spare := findings.transitions - findings.measured:
            notes.append(
                f"{spare:,} transitions chose the principal components, and so overstate them; "
                f"the figures are from the other {findings.measured:,}"
            )
        if findings.share_held is not None and findings.share_held < LEAST_HELD:
            notes.append(
                f"the principal components hold {findings.share_held:.0%} of the variance, and "
                "JEPA could keep something small that they leave out; --components sets how many"
            )
    elif repeats := log.width - values - len(findings.spectrum.variance):
        notes.append(f"columns that are linear in the others, and add no mode: {repeats}")
    if named:
        notes.append(f"constant, and left out: {', '.join(map(log.name, named))}")
    if not log.action_width:
        notes.append("there are no actions, so control is 0")
    return notes


def warnings(log: Log, findings: Findings) -> list[str]:
    """The reasons not to trust the prediction."""
    spectrum, found = findings.spectrum, []
    if findings.misfit > MISFIT_LIMIT:
        found.append(
            f"the misfit is {findings.misfit:.2f} (in mode {spectrum.misfit.argmax()}), above "
            f"{MISFIT_LIMIT}. The modes affect each other, so do not trust their "
            "scores. Go by the table of R² (`retained` in the JSON), which allows for that"
        )
    if spectrum.feedback > FEEDBACK_LIMIT:
        found.append(
            f"the state explains up to {spectrum.feedback:.0%} of the actions' variance, and the "
            "theory assumes random actions. Control counts only what they add to the state"
        )
    error, modes = spectrum.variance_error, len(spectrum.variance)
    if error.max() > VARIANCE_ERROR_LIMIT:
        found.append(
            f"mode {error.argmax()}'s variance has a standard error of about {error.max():.0%}; "
            "more episodes would lower it"
        )
    if spectrum.tied.any():
        found.append(
            f"{spectrum.tied.sum()} modes, from mode {spectrum.tied.argmax()} on, differ mostly by "
            "chance. Their values are drawn towards their mean, and their order means little"
        )
    if not is_reduced(log) and (copy := _copy(findings.joint, log.width)):
        later, earlier = map(log.name, copy)
        found.append(
            f"{later} is {earlier} one step later, so one of them may be no observation of its "
            "own. Choose the columns with --observation"
        )
    if findings.measured < AMPLE * modes:
        found.append(
            f"{findings.measured:,} transitions are few for {modes:,} modes: chance spreads their "
            f"figures, and can hide a misfit; log at least {AMPLE * modes:,}"
        )
    return found


def _copy(joint: np.ndarray, width: int) -> tuple[int, int] | None:
    """A column that equals another's next value, unlike that one's present value."""
    spread = np.diag(joint)
    now, after = spread[:width], spread[-width:]
    ahead = now[:, None] + after - 2 * joint[:width, -width:]
    level = now[:, None] + now - 2 * joint[:width, :width]
    found = np.argwhere((ahead < 1e-6 * level) & (level > 1e-9 * now))
    return (int(found[0, 0]), int(found[0, 1])) if len(found) else None
