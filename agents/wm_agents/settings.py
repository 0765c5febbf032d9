"""Settings are frozen dataclasses, which nest. This checks them, and changes them from JSON."""

import math
import types
import typing
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any


def override(settings: Any, changes: Mapping[str, Any], path: str = "", least: float = 0) -> Any:
    """A copy of `settings`, a dataclass or a dict of them, with nested `changes`.

    No number may be below `least`.
    """
    if isinstance(settings, dict):
        # A dict's plain values have no declared type, so what reads them checks them.
        current, hints = settings, dict.fromkeys(settings, Any)
    else:
        current = {field.name: getattr(settings, field.name) for field in fields(settings)}
        hints = typing.get_type_hints(type(settings))
    new = {}
    for name, value in changes.items():
        if name not in current:
            raise ValueError(f"unknown setting {path + name!r}; valid: {', '.join(current)}")
        if not (is_dataclass(current[name]) or isinstance(current[name], dict)):
            if not _fits(value, hints[name], least):
                expected = hints[name].__name__ if type(hints[name]) is type else hints[name]
                numbers = "finite and at least 0" if least == 0 else "finite"
                raise ValueError(
                    f"setting {path + name} must be {expected}, got {value!r} "
                    f"(numbers are {numbers})"
                )
            new[name] = tuple(value) if isinstance(value, list) else value
        elif isinstance(value, Mapping):
            new[name] = override(current[name], value, f"{path}{name}.", least)
        else:
            raise ValueError(f"{path + name} is a group of settings: name one of its members")
    return settings | new if isinstance(settings, dict) else replace(settings, **new)


def _fits(value: Any, hint: Any, least: float) -> bool:
    if hint is Any:
        return True
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return any(_fits(value, part, least) for part in parts)
    if origin is typing.Literal:
        return value in parts
    if origin in (tuple, list, Sequence):
        if not isinstance(value, list | tuple):
            return False
        if origin is not tuple or not parts or ... in parts:
            parts = (parts or (Any,))[:1] * len(value)
        return len(value) == len(parts) and all(map(_fits, value, parts, [least] * len(parts)))
    if hint in (int, float):
        return type(value) in (int, hint) and math.isfinite(value) and value >= least
    return type(value) is hint


def check_weights(**weights: float) -> None:
    """Refuse a weight of a loss that is below 0, or not finite."""
    for name, value in weights.items():
        if not 0 <= value < float("inf"):
            raise ValueError(f"{name} must be finite and at least 0, got {value}")


def check_choice(name: str, value: Any, valid: Collection[str]) -> None:
    if value not in valid:
        raise ValueError(f"unknown {name} {value!r}; valid: {', '.join(valid)}")


def at_least_one(settings: Any, *names: str) -> None:
    """Refuse settings in which any of these counts is below 1."""
    for name in names:
        if (value := getattr(settings, name)) < 1:
            raise ValueError(f"{name} must be at least 1, got {value}")
