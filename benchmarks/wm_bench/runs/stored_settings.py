"""Settings as a run's folder records them, and how two sets of them differ."""

import json
from collections.abc import Collection, Mapping
from dataclasses import MISSING, asdict, fields, is_dataclass, replace
from typing import Any

from wm_bench.pixels.setups import Setup

Difference = tuple[str, Any, Any]
"""A setting's dotted name, and its two values."""
MOST_SHOWN = 5
UNSET = "not set"


def as_json(settings: Any, tunings: Collection[str] | None = None) -> dict[str, Any]:
    """Of a `Setup`'s tunings, all or those that are named."""
    if isinstance(settings, Setup) and tunings is not None:
        settings = settings.only(*tunings)
    return json.loads(json.dumps(settings, default=asdict))


def restored(stored: Mapping[str, Any], preset: Any) -> Any:
    """The settings that a folder recorded. `preset` gives their classes.

    A setting that the folder lacks is newer than its cells, and takes its default, which means
    what they were made with. A whole group that it lacks is one that its cells did not use, and
    is taken from `preset`.
    """
    if isinstance(preset, dict):
        any_tuning = next(iter(preset.values()))  # For an objective that we no longer have.
        return preset | {
            name: restored(own, preset.get(name, any_tuning)) for name, own in stored.items()
        }
    values = {}
    for field in fields(preset):
        usual = getattr(preset, field.name)
        if is_dataclass(usual) or isinstance(usual, dict):
            values[field.name] = (
                restored(stored[field.name], usual) if field.name in stored else usual
            )
        else:
            value = stored.get(field.name, usual if field.default is MISSING else field.default)
            values[field.name] = tuple(value) if isinstance(value, list) else value
    return replace(preset, **values)


def differences(first: Any, second: Any, path: str = "") -> list[Difference]:
    """Between two results of `as_json`."""
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return [] if first == second else [(path[1:], first, second)]
    return [
        found
        for key in first | second
        for found in differences(first.get(key, UNSET), second.get(key, UNSET), f"{path}.{key}")
    ]


def departures(recorded: Any, expected: Any, path: str = "") -> list[Difference]:
    """`differences` between two stamps, in what both have.

    A setting that one lacks is newer than the other, and two presets may give the same settings.
    """
    if not (isinstance(recorded, dict) and isinstance(expected, dict)):
        return differences(recorded, expected, path)
    if path == ".own_settings":  # These hold only what was given.
        return differences(recorded, expected)
    shared = [key for key in recorded if key in expected and f"{path}.{key}" != ".preset"]
    return [
        own for key in shared for own in departures(recorded[key], expected[key], f"{path}.{key}")
    ]


def describe(found: list[Difference], first: str, second: str, most: int = MOST_SHOWN) -> str:
    """`first` and `second` say where each value is, such as "there" and "here"."""
    shown = [f"{name} is {a} {first} and {b} {second}" for name, a, b in found[:most]]
    return "; ".join([*shown, "and more"] if len(found) > most else shown)
