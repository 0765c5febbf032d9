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
        if isinstance(layout, Flat) and not choice.envs:
            _check_turns(layout)
        if not choice.jumps and not choice.done:
            jumps.check_ends(sample)
    if not choice.logged:
        timing.check(sample)
    if choice.episode != NONE and not choice.jumps:
        jumps.check_within(sample)


def _check_turns(log: Flat) -> None:
    """Only rows that are read in the file's own order can hide envs that take turns."""
    if len(log.lines) == 1 and (np.diff(log.order) > 0).all():
        first = log.order[: min(max(2**22 // log.width, 32), 2**13)]
        order.check_turns(log.path, log.take(log.observations, first))
