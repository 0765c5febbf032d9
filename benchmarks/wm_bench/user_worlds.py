"""What `--world` may be: one of ours, `gym:ID`, or the user's function, env or world."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym

from wm_bench import user_code, worlds
from wm_bench.gym_worlds.world import GymWorld
from wm_bench.pixels.world import PixelWorld

Given = str | PixelWorld | gym.Env | Callable[[], Any]
GYM = "gym:"
NEEDED = ("name", "title", "env", "rule", "setup", "action_size")


def find(given: Given, **options: Any) -> PixelWorld:
    """`options` are `GymWorld`'s, such as `policy` and `data`, each None unless asked for."""
    options = {name: value for name, value in options.items() if value is not None}
    if isinstance(given, str) and given.startswith(GYM):
        return GymWorld(given.removeprefix(GYM), **options)
    name, found = None, given
    if isinstance(given, str) and user_code.is_spec(given):
        place, _, function = given.rpartition(":")
        name = f"{Path(place).name.removesuffix('.py')}.{function}"
        found = user_code.function(given, "--world")
    elif isinstance(given, str):
        if given not in worlds.WORLDS:
            hint = f"; for Gymnasium's env, write {GYM}{given}" * (given in gym.registry)
            raise ValueError(
                f"unknown world {given!r}; valid: {', '.join(worlds.WORLDS)}, {GYM}ID, "
                f"FILE.py:NAME or MODULE:NAME{hint}"
            )
        found = worlds.WORLDS[given]
    if callable(found):
        try:
            made = found()
        except Exception as error:
            raise user_code.failure(f"{name or given} fails when it is called", error) from None
        found = made if isinstance(made, PixelWorld) else found
    if not isinstance(found, PixelWorld):
        return GymWorld(found, name=name, **options)
    if lacking := [name for name in NEEDED if not hasattr(found, name)]:
        raise ValueError(f"the PixelWorld {type(found).__name__} lacks {', '.join(lacking)}")
    if options:
        raise ValueError(
            f"--{min(options)} is for a world that is given as a Gymnasium env, not {found.name}"
        )
    return found


def find_each(given: Sequence[Given], **options: Any) -> list[PixelWorld]:
    if not given and any(value is not None for value in options.values()):
        given = [worlds.DEFAULT]  # Which refuses them.
    unique = {own if isinstance(own, str) else id(own): own for own in given}
    return [find(own, **options) for own in unique.values()]


def needs_no_code(name: str) -> bool:
    """Whether a checkpoint may name it. A file never makes us import or run the user's code."""
    registered = name.startswith(GYM) and name.removeprefix(GYM) in gym.registry
    return registered or name in worlds.WORLDS
