"""Objects whose colour differs between episodes."""

import numpy as np

from wm_envs.core.kernel import kernel
from wm_envs.frame import Border
from wm_envs.nuisance.base import Cover, Layer, Nuisance

MIDDLE, REACH = 190, 60


class Paint(Nuisance):
    """The task's objects get a colour of 190 ± 60 in each channel.

    Below a strength of 1 the coat is thin, and their own colours show through.
    """

    name, size, layer, keyed = "paint", 3, Layer.OBJECTS, True

    def show(
        self, border: Border, frames: np.ndarray, cover: Cover | None, values: np.ndarray
    ) -> None:
        assert cover
        if opacity := min(self.strength, 1.0):
            colours = MIDDLE + REACH * values / opacity
            coat(border.inside(frames), *cover, colours.clip(0, 255), opacity)


@kernel
def coat(
    frames: np.ndarray,
    masks: np.ndarray,
    inks: np.ndarray | None,
    colours: np.ndarray,
    opacity: float,
) -> None:
    """Replace the inks by a colour (n, 3). Without any, they are the masks' share of the frames."""
    for i in range(len(frames)):
        for y in range(masks.shape[1]):
            for x in range(masks.shape[2]):
                share = masks[i, y, x]
                if share > 0:
                    for channel in range(3):
                        level = frames[i, y, x, channel]
                        ink = share * level
                        if inks is not None:
                            ink = inks[i, y, x, channel]
                        new = level + opacity * (share * colours[i, channel] - ink)
                        frames[i, y, x, channel] = np.int32(min(max(new + 0.5, 0.0), 255.0))
