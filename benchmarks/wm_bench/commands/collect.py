"""`wm-bench collect`"""

from functools import partial
from pathlib import Path
from typing import Literal


def collect(
    out: Path,
    /,
    format: Literal["states", "minari", "hdf5"] | None = None,
    episodes: int = 1000,
    steps: int = 60,
    seed: int = 0,
    size: int = 252,
    nuisance: str = "grey",
    retention: float | None = None,
    hold: int | None = None,
    patch_size: int = 1,
    contrast: float = 1.0,
    texture: str = "colour",
    corner: str = "top-left",
    drift: int | None = None,
    world: str = "push",
    palette: int | None = None,
    speed: float | None = None,
    cycle: int | None = None,
) -> None:
    """Write episodes of a world's data policy.

    Args:
        out: The new file, or for Minari the new folder.
        format: By default hdf5 if the name ends in .h5 or .hdf5, and otherwise states.
        episodes: How many to write.
        steps: In each episode.
        seed: The same seed gives the same episodes in every format.
        size: The side of a frame, a multiple of 18.
        nuisance: grey, stable or unpredictable.
        retention: The chance that an unpredictable patch keeps its colour at a redraw.
        hold: The steps between an unpredictable patch's redraws.
        patch_size: How many cells the patch runs along the border, from 1 to 18.
        contrast: The patch's contrast, from 0 to 1.
        texture: colour or noise.
        corner: top-left, top-right, bottom-left or bottom-right.
        drift: The most levels by which a step moves each channel of a stable patch.
        world: push, reacher or rooms.
        palette: How many colours the patch is drawn from. By default all.
        speed: The cells by which a step moves the patch along the border.
        cycle: The steps in which a stable patch's hue makes a full turn.
    """
    from rich.console import Console
    from rich.progress import track

    from wm_envs import datasets

    patch = {"nuisance": nuisance, "retention": retention, "hold": hold, "drift": drift}
    patch |= {"palette": palette, "speed": speed, "cycle": cycle}
    look = {"patch_size": patch_size, "contrast": contrast, "texture": texture, "corner": corner}
    recipe = datasets.Recipe(episodes, steps, seed, size, patch | look, world)
    bar = partial(track, description="collecting", console=Console(stderr=True), transient=True)
    datasets.write(recipe, out, format, bar)
    print(out)
