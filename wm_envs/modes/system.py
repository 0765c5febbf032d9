"""The linear system x′ = A x + B u + ε, described mode by mode."""

from typing import Any

import numpy as np

from wm_envs import checks
from wm_envs.core import streams

ACTION_SCALE = 5.0
"""u = 5 × action, so unit exploration noise is an action of standard deviation 0.2."""
ACTION_COST = 0.1
"""The weight of ‖u‖² in the task cost."""
MAX_MODES = 1024


class ModeSystem:
    """Mode j follows m′ = ρ m + √(p c) u + √(p (1 − ρ² − c)) ε, with u its own action.

    The task costs Σ w (m / √p − target)² + 0.1 ‖u‖² a step.

    Args:
        variance: p, each mode's variance under unit Gaussian u.
        persistence: ρ, the share of its value that each mode keeps over a step.
        control: c, the share of each mode's variance that the last action explains.
        task_weights: w, 1 for every mode by default.
        target: where the task wants each mode, in standard deviations.
        basis_seed: picks the rotation from modes to observations.
    """

    def __init__(
        self,
        variance: Any,
        persistence: Any,
        control: Any,
        task_weights: Any = None,
        target: float = 2.0,
        basis_seed: int = 0,
    ) -> None:
        self.variance = checks.array("variance", variance)
        self.persistence = checks.array("persistence", persistence)
        self.control = checks.array("control", control)
        weights = np.ones_like(self.variance) if task_weights is None else task_weights
        self.task_weights = checks.array("task_weights", weights)
        self.target = checks.number("target", target)
        self._check()
        self.basis = _rotation(len(self.variance), checks.integer("basis_seed", basis_seed, 0))
        """(d, d), with mode j's direction φ_j in column j."""

    @property
    def predictability(self) -> np.ndarray:
        """a = ρ² + c, the share of each mode's variance that the last step explains."""
        return self.persistence**2 + self.control

    @property
    def noise_deviation(self) -> np.ndarray:
        """(d,), the standard deviation of the noise that each mode gets at each step."""
        return np.sqrt(self.variance * np.maximum(1 - self.predictability, 0))

    @property
    def action_gains(self) -> np.ndarray:
        """(d, m), the effect of u on the modes: a column for each controlled mode.

        A system with no controlled mode has one column of zeros, as a space cannot be empty.
        """
        gains = np.diag(np.sqrt(self.variance * self.control))[:, self.control > 0]
        return gains if gains.size else np.zeros((len(self.variance), 1))

    def _check(self) -> None:
        count = len(self.variance)
        if count > MAX_MODES:
            raise ValueError(f"a system has at most {MAX_MODES} modes, got {count}")
        for name in ("persistence", "control", "task_weights"):
            if (length := len(getattr(self, name))) != count:
                raise ValueError(
                    f"lists of unequal length: variance has {count} entries, {name} has {length}"
                )
        total = self.predictability  # Its margin admits sums that are 1 but for rounding.
        for name, values, valid, rule in [
            ("variance", self.variance, self.variance > 0, "above 0"),
            ("variance", self.variance, self.variance <= 1e30, "at most 1e30, to fit float32"),
            ("persistence", self.persistence, abs(self.persistence) < 1, "above -1 and below 1"),
            ("control", self.control, self.control >= 0, "at least 0"),
            ("task_weights", self.task_weights, self.task_weights >= 0, "at least 0"),
            ("predictability (persistence² + control)", total, total <= 1 + 1e-12, "at most 1"),
        ]:
            if not valid.all():
                mode = int(np.argmin(valid))
                raise ValueError(f"{name} must be {rule}, but mode {mode} has {values[mode]:.12g}")


def _rotation(dimension: int, seed: int) -> np.ndarray:
    """A uniformly random rotation, from our own stream so that no numpy release can change it."""
    normals = np.empty(dimension * dimension)
    streams.fill_normal(streams.from_seeds([seed], streams.Purpose.BASIS), 0, normals)
    basis, triangle = np.linalg.qr(normals.reshape(dimension, dimension))
    basis *= np.sign(np.diag(triangle))
    basis[:, 0] *= np.sign(np.linalg.det(basis))
    return np.ascontiguousarray(basis)
