"""Named systems, as keywords of `ModeSystem`."""

from typing import Any


def _trap(task: tuple[float, float, float], nuisance: tuple[float, float]) -> dict[str, Any]:
    """Mode 0 is the task, given as (p, ρ, c). Mode 1 is an uncontrolled nuisance, as (p, ρ)."""
    return {
        "variance": (task[0], nuisance[0]),
        "persistence": (task[1], nuisance[1]),
        "control": (task[2], 0),
        "task_weights": (1, 0),
    }


PRESETS: dict[str, dict[str, Any]] = {
    # With a latent of 3, each of the five objectives keeps a different set of these modes.
    "default": {
        "variance": (3.7, 3.3, 2.7, 2.1, 2.0, 1.8, 0.4, 0.3),
        "persistence": (0.25, 0.2, 0.2, 0.45, 0.55, 0.2, 0.9, 0.25),
        "control": (0.05, 0.05, 0.1, 0.25, 0.65, 0.7, 0.1, 0),
        "task_weights": (0, 0, 0, 1, 1, 1, 2, 0),
    },
    # With a latent of 1, the objective in the name keeps the nuisance.
    "trap-vae": _trap((2, 0.6, 0.55), (2.6, 0.3)),
    "trap-obs": _trap((4, 0.4, 0.05), (1.7, 0.85)),
    "trap-e2c": _trap((2, 0.6, 0.5), (6, 0.25)),
    "trap-dreamer": _trap((2, 0.3, 0.65), (3.8, 0.2)),
    "trap-jepa": _trap((3, 0.6, 0.2), (0.2, 0.95)),
}
