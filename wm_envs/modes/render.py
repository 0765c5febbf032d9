"""A picture of the linear world for videos: one bar for each mode."""

import numpy as np

from wm_envs.modes.system import ModeSystem

HEIGHT, BAR_WIDTH = 128, 16
RANGE = 4.0
"""Standard deviations from the middle of the picture to its top."""
TASK, OTHER, TARGET = (65, 105, 225), (170, 170, 170), (40, 160, 40)


def draw_bars(modes: np.ndarray, system: ModeSystem) -> np.ndarray:
    """Modes (n, d) as uint8 (n, 128, 16 d, 3). The task's are blue, with their target in green."""
    levels = np.linspace(RANGE, -RANGE, HEIGHT)[:, None]
    values = (modes / np.sqrt(system.variance))[:, None]
    in_task = system.task_weights > 0
    filled = (levels * values > 0) & (abs(levels) <= abs(values))
    columns = np.where(filled[..., None], np.where(in_task[:, None], TASK, OTHER), 255)
    columns[:, abs(levels - system.target).argmin(), in_task] = TARGET
    frames = columns.astype(np.uint8).repeat(BAR_WIDTH, axis=2)
    frames[:, :, ::BAR_WIDTH] = 255
    return frames
