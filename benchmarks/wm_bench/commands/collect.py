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
    patch_size: int | None = None,
    contrast: float | None = None,
    texture: str | None = None,
    corner: str | None = None,
    drift: int | None = None,
    world: str = "push",
    palette: int | None = None,
    speed: float | None = None,
    cycle: int | None = None,
    strength: float | None = None,
    persistence: float | None = None,
    pictures: Path | None = None,
) -> None:
    """Write episodes of a world's data policy.

    Args:
        out: The new file, or for Minari the new folder.
        format: By default hdf5 if the name ends in .h5 or .hdf5, and otherwise states.
        episodes: How many to write.
        steps: In each episode.
        seed: The same seed gives the same episodes in every format.
        size: The side of a frame, a multiple of 18.
        nuisance: Any that `run` takes as --nuisances.
        retention: The chance that an unpredictable patch keeps its colour at a redraw.
        hold: The steps between an unpredictable patch's redraws.
        patch_size: How many cells the patch runs along the border, from 1 (the default) to 18.
        contrast: The patch's contrast, from 0 to 1 (the default).
        texture: colour (the default) or noise.
        corner: top-left (the default), top-right, bottom-left or bottom-right.
        drift: The most levels by which a step moves each channel of a stable patch.
        world: push, reacher or rooms.
        palette: How many colours the patch is drawn from. By default all.
        speed: The cells by which a step moves the patch along the border.
        cycle: The steps in which a stable patch's hue makes a full turn.
        strength: That of any nuisance but a patch; by default 1.
        persistence: The chance that a step keeps the values of any nuisance but a patch.
        pictures: For floor and video: a picture, a folder of them, or a video.
    """
    flags = locals()
    from rich.console import Console
    from rich.progress import track

    from wm_envs import datasets
    from wm_envs.nuisance import DEFAULTS

    keywords = {name: flags[name] for name in DEFAULTS}
    recipe = datasets.Recipe(episodes, steps, seed, size, keywords, world)
    bar = partial(track, description="collecting", console=Console(stderr=True), transient=True)
    datasets.write(recipe, out, format, bar)
    print(out)
