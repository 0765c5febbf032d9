"""What a model is shown of a source's episodes."""

from dataclasses import dataclass, replace

import numpy as np

from wm_envs import checks


@dataclass(frozen=True)
class DataSettings:
    episodes: int = 20_000
    """Episodes of training data."""
    steps: int = 60
    """Env steps in each episode."""
    size: int = 36
    """The side of a frame, in pixels."""
    block: int = 5
    """Env steps between two frames that the model sees."""
    window: int = 4
    """Frames in a training window."""
    batch: int = 64
    """Windows in a batch."""
    memory: int = 1
    """Earlier blocks of actions that a model gets in front of the current one."""

    def __post_init__(self) -> None:
        least = {"episodes": 1, "block": 1, "window": 2, "batch": 1, "memory": 0}
        for name, minimum in least.items():
            checks.integer(name, getattr(self, name), minimum)

    @property
    def span(self) -> int:
        """The env steps from a window's first frame to its last."""
        return self.block * (self.window - 1)

    @property
    def offsets(self) -> np.ndarray:
        """(window, 1): the steps of a window's frames, from its first."""
        return self.block * np.arange(self.window)[:, None]

    def action_steps(self, steps: np.ndarray) -> np.ndarray:
        """For frames at `steps` (window, ...), the steps of each transition's actions.

        A frame shows no velocity, so a model's action may be earlier blocks and then the current
        one. Steps before 0 stand for zeros, as an episode starts at rest.
        """
        return steps[:-1, ..., None] + np.arange(-self.memory * self.block, self.block)

    def action_size(self, env_action_size: int) -> int:
        return (self.memory + 1) * self.block * env_action_size

    def in_windows_of(self, window: int) -> "DataSettings":
        """With as many frames in a batch."""
        return replace(self, window=window, batch=self.window * self.batch // window)
