"""Finds the images in an observation, however deep they lie in Dicts and Tuples."""

from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from gymnasium import spaces

Path = tuple[Any, ...]
"""The keys and indices that lead to a part of an observation."""

SMALLEST = 16
"""An array with a shorter side looks like an image only by its name, or as uint8 with channels."""
NAMES = ("depth", "image", "pixel", "rgb", "segmentation")


def parts(space: spaces.Space, path: Path = ()) -> Iterator[tuple[Path, spaces.Space]]:
    """All in a space that is no Dict or Tuple."""
    if isinstance(space, spaces.Dict):
        for key, part in space.spaces.items():
            yield from parts(part, (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, part in enumerate(space.spaces):
            yield from parts(part, (*path, index))
    else:
        yield path, space


def channel_axis(space: spaces.Space) -> int | None:
    """2 or 0 for a uint8 RGB image, and None for all else. (3, n, 3) has its channels last."""
    if isinstance(space, spaces.Box) and space.dtype == np.uint8 and len(space.shape) == 3:
        return next((axis for axis in (2, 0) if space.shape[axis] == 3), None)
    return None


def looks_like_image(path: Path, space: spaces.Space) -> bool:
    """Of any kind: depth, grey, RGBA, floats, a stack of frames, or a space that holds one."""
    if isinstance(space, spaces.Sequence | spaces.OneOf):
        held = [space.feature_space] if isinstance(space, spaces.Sequence) else space.spaces
        return any(looks_like_image(*part) for each in held for part in parts(each, path))
    shape = space.shape or ()
    named = any(word in str(key).lower() for key in path[-1:] for word in NAMES)
    return (
        any(min(sides) >= SMALLEST for sides in pairwise(shape))
        or (len(shape) > 1 and named)
        or (len(shape) > 2 and space.dtype == np.uint8)
    )


def describe(path: Path, space: spaces.Space) -> str:
    kind = f"{space.dtype} {space.shape}" if space.shape else f"a {type(space).__name__}"
    return "observation" + "".join(f"[{key!r}]" for key in path) + f", {kind}"


def replaced(whole: Any, path: Path, change: Callable[[Any], Any]) -> Any:
    """An observation or a space, with one part changed. `whole` stays as it was."""
    if not path:
        return change(whole)
    key, part = path[0], replaced(whole[path[0]], path[1:], change)
    if isinstance(whole, Mapping):
        entries = {**whole, key: part}
        # From a list, a Dict keeps the order of its keys.
        return spaces.Dict(list(entries.items())) if isinstance(whole, spaces.Dict) else entries
    items = tuple(part if index == key else item for index, item in enumerate(whole))
    return spaces.Tuple(items) if isinstance(whole, spaces.Tuple) else items
