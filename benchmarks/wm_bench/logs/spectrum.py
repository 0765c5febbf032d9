"""From a log to its modes, with what the user should know before trusting them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from wm_agents.spectrum import Components, Moments, Spectrum, estimate
from wm_bench.logs import Log, Piece
from wm_envs import checks

Progress = Callable[[Log, str], Iterable[Piece]]

MAX_MODES = 1024
"""Wider vectors are reduced as frames are."""
PCA_SAMPLE = 2048
"""About so many frames, from all over the log, choose the components."""
TRANSITIONS_PER_COMPONENT = 10
MISFIT_LIMIT = 0.05
FEEDBACK_LIMIT = 0.1
VARIANCE_ERROR_LIMIT = 0.05
AMPLE = 100
"""Transitions for each mode, below which chance alone spreads equal variances by 20%."""


@dataclass(frozen=True)
class Findings:
    spectrum: Spectrum
    """With directions among the log's own values, even if those were reduced."""
    transitions: int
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
    reducer = _Reducer(log, components, progress) if is_reduced(log) else None
    moments = Moments(len(reducer.directions) if reducer else log.width, log.action_width)
    episodes = 0
    for piece in progress(log, "estimating the modes"):
        moments.add(reducer(piece) if reducer else piece.observations, piece.actions)
        episodes += piece.first == 0
    try:
        spectrum = estimate(moments, episodes)
    except ValueError as error:
        raise ValueError(f"{log.path}: {error}") from None
    constant, share, joint = spectrum.constant, None, moments.covariance()
    variances = reducer.variances() if reducer else np.diag(joint)[: log.width]
    if reducer:
        constant = np.append(~reducer.varies, constant[moments.width :])
        share = min(float(spectrum.variance.sum()) / float(variances.sum()), 1.0)
        directions = spectrum.directions.astype(np.float32) @ reducer.directions
        spectrum = replace(spectrum, directions=directions)
    columns = np.flatnonzero(constant).tolist()
    axes = reducer.directions if reducer else None
    return Findings(spectrum, moments.transitions, episodes, columns, share, joint, axes, variances)


def omissions(log: Log, findings: Findings) -> list[str]:
    """What was left out of the estimate."""
    notes = list(log.dataset.layout.notes)
    values = sum(column < log.width for column in findings.constant)
    named = findings.constant
    if is_reduced(log):
        named = named[values:]
        if values:
            notes.append(f"constant, and left out: {values:,} of the {log.width:,} observed values")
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
            f"{MISFIT_LIMIT}. The modes share no basis as the theory assumes, so do not trust "
            "the prediction of what is kept"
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
    if findings.transitions < AMPLE * modes:
        found.append(
            f"{findings.transitions:,} transitions are few for {modes:,} modes, and can hide a "
            f"misfit; log at least {AMPLE * modes:,}"
        )
    return found


class _Reducer:
    """Projects observations on their principal components, and sums what it sees of them."""

    def __init__(self, log: Log, components: int, progress: Progress) -> None:
        count = min(components, max(log.transitions // TRANSITIONS_PER_COMPONENT, 1))
        checks.fits_in_memory(f"{count:,} components", Components.bytes_needed(log.width, count))
        sketch, generator = Components(log.width, count), np.random.default_rng(0)
        self._unit = 1.0
        for piece in progress(log, "finding the principal components"):
            rows = piece.observations[bool(piece.first) :]  # The piece before had its first.
            sketch.add(rows[generator.random(len(rows)) * log.transitions < PCA_SAMPLE])
            if rows.dtype == np.uint8 and log.frame:
                self._unit = 1 / 255
        self.directions, self._centre = sketch.directions(), sketch.mean.astype(np.float32)
        if not len(self.directions):
            raise ValueError(f"{log.path}: the observations are constant, so there are no modes")
        self.varies = np.zeros(log.width, bool)
        self._first: np.ndarray | None = None
        self._count, self._sum, self._squares = 0, np.zeros(log.width), np.zeros(log.width)

    def __call__(self, piece: Piece) -> np.ndarray:
        if self._first is None:
            self._first = piece.observations[0].copy()
        self.varies |= (piece.observations != self._first).any(0)
        rows = (piece.observations - self._centre).astype(np.float32, copy=False)
        self._count += len(rows)
        self._sum += rows.sum(0)
        self._squares += np.einsum("ij,ij->j", rows, rows)
        return self._unit * (rows @ self.directions.T)

    def variances(self) -> np.ndarray:
        mean = self._sum / self._count
        return self._unit**2 * (self._squares / self._count - mean**2).clip(0)
