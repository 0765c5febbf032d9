"""A training that is the user's own: a function `fit(data, seed)`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import cast

import torch

from wm_agents.batch import Batch
from wm_agents.erasing.mask import Mask
from wm_agents.objectives import Objective
from wm_agents.resting import modules_of
from wm_agents.world_model import WorldModel
from wm_bench.cell import Fit
from wm_bench.pixels import outsider
from wm_bench.pixels.setups import Tuning

OURS_ALONE = ("networks", "losses", "training", "full", "refit_steps")
"""The parts of a tuning that have no bearing on a function, but for what the eraser takes."""
OF_THE_ERASER = ("erase", "erase_sample")


@dataclass(frozen=True)
class Data:
    """All that a function gets of a world. It never sees the true state."""

    next_batch: Callable[[], Batch]
    action_size: int
    """The width of a batch's actions."""


def fitted(fit: Fit, data: Data, tuning: Tuning, seed: int) -> WorldModel:
    """What it returns, as our planner takes it. With `erase` it only ever sees a mask's frames."""
    mask = None
    if tuning.losses.erase:
        (mask := Mask(tuning.data.size)).fit(data.next_batch, tuning.training.erase_sample)
        masked = mask.erasing(data.next_batch)
        # The mask gives a batch several times, and the function may change what it is given.
        data = replace(data, next_batch=lambda: masked().clone())
    with _torch_put_back():
        model = fit(data, seed)
    if lacking := [name for name in ("encode", "predict") if not outsider.has(model, name)]:
        raise ValueError(
            "your function must return an object with the methods encode and predict, but the "
            f"{type(model).__name__} that it returned has no {lacking[0]}"
        )
    for module in modules_of(model):
        module.eval()
    if isinstance(size := getattr(model, "size", None), int) and size != tuning.data.size:
        raise ValueError(
            f"your model's size of {size} asks for other frames than those of its data, which "
            f"have {tuning.data.size} px; set data.size, or rename that attribute"
        )
    return outsider.adapted(model, tuning.data.size, mask, advice={})[0]


@contextmanager
def _torch_put_back() -> Iterator[None]:
    """What a training sets for the whole process must not reach the tests, or a later cell."""
    dtype, threads = torch.get_default_dtype(), torch.get_num_threads()
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_default_dtype(dtype)
        torch.set_num_threads(threads)


def ignores(own: type[Objective] | Fit, path: str) -> bool:
    """Whether a setting has no bearing on that objective, as it is a function or is pretrained."""
    words = path.split(".")
    part = words[2 if words[0] == "tunings" else 0]
    if isinstance(own, type):
        is_pretrained = cast(type[Objective], own).is_pretrained
        return is_pretrained and part == "networks" and words[-1] != "action_scale"
    return part in OURS_ALONE and words[-1] not in OF_THE_ERASER
