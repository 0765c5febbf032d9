"""What `--world` may be: one of ours, `gym:ID`, or the user's function, env or world."""

import ast
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import gymnasium as gym

from wm_bench import worlds
from wm_bench.pixels.tasks import World
from wm_bench.worlds.gym.world import GymWorld
from wm_envs import user_code

Given = str | World | gym.Env | Callable[..., Any]
Options = Mapping[str, Any] | Iterable[str] | str
"""An env's keywords, or texts NAME=VALUE as on the command line."""
GYM = "gym:"


def find(given: Given, options: Options | None = None, **more: Any) -> World:
    """`more` are `GymWorld`'s, such as `policy` and `data`, each None unless asked for."""
    options = _keywords(options or {})
    more = {name: value for name, value in more.items() if value is not None}
    if isinstance(given, str) and given.startswith(GYM):
        return GymWorld(given.removeprefix(GYM), options=options, **more)
    name, found = None, given
    if isinstance(given, str) and user_code.is_spec(given):
        place, _, function = given.rpartition(":")
        name = f"{Path(place).name.removesuffix('.py')}.{function}"
        found = user_code.function(given, "--world")
    elif isinstance(given, str):
        if given not in worlds.WORLDS:
            hint = f"; for Gymnasium's env, write {GYM}{given}" if given in gym.registry else ""
            raise ValueError(
                f"unknown world {given!r}; valid: {', '.join(worlds.WORLDS)}, {GYM}ID, "
                f"FILE.py:NAME or MODULE:NAME{hint}"
            )
        found = worlds.WORLDS[given]
        if options:
            found, options = found.with_options(options), {}
    if callable(found):
        try:
            made = found(**options)
        except Exception as error:
            raise user_code.failure(f"{name or given} fails when it is called", error) from None
        if isinstance(made, World):
            found, options = made, {}
    if not isinstance(found, World):
        return GymWorld(found, name=name, options=options, **more)
    if options:
        raise ValueError(f"{found.name} takes no --world-option, but got {', '.join(options)}")
    if more:
        raise ValueError(
            f"--{min(more)} is for a world that is given as a Gymnasium env, not {found.name}"
        )
    return found


def find_each(given: Sequence[Given], options: Options | None, **more: Any) -> list[World]:
    if not given and (options or any(value is not None for value in more.values())):
        given = [worlds.DEFAULT]  # Which refuses them.
    unique = {own if isinstance(own, str) else id(own): own for own in given}
    return [find(own, options, **more) for own in unique.values()]


def needs_no_code(name: str) -> bool:
    """Whether a checkpoint may name it. A file never makes us import or run the user's code."""
    registered = name.startswith(GYM) and name.removeprefix(GYM) in gym.registry
    return registered or name in worlds.WORLDS


def _keywords(options: Options) -> dict[str, Any]:
    if isinstance(options, Mapping):
        return dict(options)
    keywords = {}
    for text in [options] if isinstance(options, str) else options:
        name, equals, value = text.partition("=")
        if not (equals and name.isidentifier()):
            raise ValueError(f"--world-option takes NAME=VALUE, got {text!r}")
        keywords[name] = _value(value)
    return keywords


def _value(text: str) -> Any:
    """As JSON or Python spells it, or else a word."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError):
            return parse(text)
    return text
