"""The checks in their order. A flag that settles a doubt turns its check off."""

import numpy as np

from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.checking import jumps, order, timing
from wm_envs.datasets.checking.sample import Sample
from wm_envs.datasets.choice import NONE
from wm_envs.datasets.dataset import Dataset


def check(dataset: Dataset) -> None:
    """Raises a ValueError that names what seems misread, and the flag that settles it."""
    choice, layout = dataset.choice, dataset.layout
    if dataset.recipe or not dataset.transitions or not (sample := Sample(dataset)).seen.size:
        return
    if choice.episode != NONE:
        is_lined = isinstance(layout, Flat) and len(layout.lines) == 1 and not choice.envs
        if isinstance(layout, Flat) and is_lined and (np.diff(layout.order) > 0).all():
            first = layout.order[: min(max(2**22 // layout.width, 32), 2**13)]
            order.check_turns(dataset.path, layout.take(layout.observations, first))
        if not choice.jumps and not choice.done:
            jumps.check_ends(sample)
    if not choice.logged:
        timing.check(sample)
    if choice.episode != NONE and not choice.jumps:
        jumps.check_within(sample)
