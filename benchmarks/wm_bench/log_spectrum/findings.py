"""From a log to its modes, with what the user should know before trusting them."""

from dataclasses import replace

import numpy as np

from wm_agents.spectrum import Moments, estimate
from wm_bench.log_spectrum.flat_log import FlatLog
from wm_bench.log_spectrum.reduction import reduce

MISFIT_LIMIT = 0.05
FEEDBACK_LIMIT = 0.1
VARIANCE_ERROR_LIMIT = 0.05
LEAST_HELD = 0.9
"""Components that hold less of the variance get a note."""
AMPLE = 100
"""Transitions for each mode, below which chance alone spreads equal variances by 20%."""


class Findings:
    def __init__(self, log: FlatLog, components: int) -> None:
        """Frames and wide vectors are reduced to up to `components` directions."""
        self.components = None
        """(d, width), orthonormal, if the observations were reduced."""
        if log.is_reduced:
            self.components, moments, variances, varies = reduce(log, components)
        else:
            moments = Moments(log.width, log.action_width)
            for observations, actions in log.pieces("estimating the modes"):
                moments.add(observations, actions)
        self.episodes, self.measured = int((log.dataset.lengths > 0).sum()), moments.transitions
        """`measured` transitions gave the figures. Any others chose the components."""
        try:
            spectrum = estimate(moments, max(self.episodes * self.measured // log.transitions, 1))
        except ValueError as error:
            raise ValueError(f"{log.path}: {error}") from None
        self.joint = moments.covariance()
        """Of (x, u, x′), where x is along the `components` if there are any."""
        if self.components is None:
            variances, varies = np.diag(self.joint)[: log.width], ~spectrum.constant[: log.width]
        else:
            directions = spectrum.directions.astype(np.float32) @ self.components
            spectrum = replace(spectrum, directions=directions)
        self.spectrum, self.misfit = spectrum, float(spectrum.misfit.max())
        """Its directions are among the log's own values, even if those were reduced."""
        constant = np.append(~varies, spectrum.constant[moments.width :])
        self.constant: list[int] = np.flatnonzero(constant).tolist()
        """Of the observed values and then the actions, those that never change."""
        self.variance, self.whole_variance = np.where(varies, variances, 0), variances.sum()
        """Of each observed value, in the units of `joint`, and of all together."""
        self.share_held = min(float(spectrum.variance.sum() / self.whole_variance), 1.0)


def omissions(log: FlatLog, findings: Findings) -> list[str]:
    """What was left out of the estimate. The reader's own notes are in `Dataset.describe`."""
    notes = []
    values, named = sum(column < log.width for column in findings.constant), findings.constant
    if log.is_reduced:
        named = named[values:]
        if values:
            notes.append(f"constant, and left out: {values:,} of the {log.width:,} observed values")
        if spare := log.transitions - findings.measured:
            notes.append(
                f"{spare:,} transitions chose the principal components, and so overstate them; "
                f"the figures are from the other {findings.measured:,}"
            )
        if findings.share_held < LEAST_HELD:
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


def warnings(log: FlatLog, findings: Findings) -> list[str]:
    """The reasons not to trust the prediction."""
    spectrum, found = findings.spectrum, []
    if findings.misfit > MISFIT_LIMIT:
        found.append(
            f"the misfit is {findings.misfit:.2f} (in mode {spectrum.misfit.argmax()}), above "
            f"{MISFIT_LIMIT}. The modes affect each other, so do not trust their "
            'scores. Go by the table of R² ("retained" in the JSON), which allows for that'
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
    if not log.is_reduced and (copy := _copy(findings.joint, log.width)):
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
