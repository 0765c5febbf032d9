"""The rotation that brings several covariance matrices closest to diagonal together.

It lowers Σ log M_jj over all matrices M and directions j. By Hadamard's inequality that is least
where they are diagonal, and it weighs a direction of small variance as much as a large one.
"""

import numpy as np

MAX_STEPS = 300
MAX_HALVINGS = 20


def shared_basis(matrices: np.ndarray, tolerance: float) -> np.ndarray:
    """From positive definite `matrices` (count, d, d), a rotation with a direction in each column.

    It starts from the axes, and stops once a step gains less than `tolerance`.
    """
    identity = np.eye(matrices.shape[1])
    basis, step = identity, 1.0
    for _ in range(MAX_STEPS):
        angles, before = _best_angles(matrices), _criterion(matrices)
        # Each angle is best for its pair alone, so all of them at once may overshoot.
        for _ in range(MAX_HALVINGS):
            half = np.tan(step * angles / 2)
            rotation = np.linalg.solve(identity + half, identity - half)
            rotated = rotation.T @ matrices @ rotation
            if (gain := before - _criterion(rotated)) > 0:
                break
            step /= 2
        else:
            break
        basis, matrices = basis @ rotation, rotated
        if gain < tolerance * step:
            break
        step = min(1.5 * step, 1.0)
    return basis


def _criterion(matrices: np.ndarray) -> float:
    return float(np.log(np.einsum("kii->ki", matrices)).sum())


def _best_angles(matrices: np.ndarray) -> np.ndarray:
    """For each pair, the angle that minimises Σ M_ij² / (M_ii M_jj) at the present denominators."""
    diagonals = np.einsum("kii->ki", matrices)
    scales = np.sqrt(diagonals[:, :, None]) * np.sqrt(diagonals[:, None])
    gaps, links = (diagonals[:, :, None] - diagonals[:, None]) / scales, 2 * matrices / scales
    angles = np.triu(np.arctan2(2 * (gaps * links).sum(0), (gaps**2 - links**2).sum(0)) / 4, 1)
    return angles - angles.T
