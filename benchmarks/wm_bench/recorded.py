"""Settings as a run's folder records them, and how two sets of them differ."""

import json
from dataclasses import asdict
from typing import Any

Difference = tuple[str, Any, Any]
"""A setting's dotted name, and its two values."""
MOST_SHOWN = 5


def as_json(settings: Any) -> dict[str, Any]:
    return json.loads(json.dumps(asdict(settings)))


def filled(stored: Any, usual: Any) -> Any:
    """A setting that `stored` lacks is newer than its folder, and counts as it is in `usual`."""
    if not (isinstance(stored, dict) and isinstance(usual, dict)):
        return stored
    return usual | {key: filled(value, usual.get(key)) for key, value in stored.items()}


def differences(first: Any, second: Any, path: str = "") -> list[Difference]:
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return [] if first == second else [(path[1:], first, second)]
    return [
        found
        for key in first | second
        for found in differences(first.get(key), second.get(key), f"{path}.{key}")
    ]


def describe(found: list[Difference], first: str, second: str) -> str:
    """`first` and `second` say where each value is, such as "there" and "here"."""
    shown = [f"{name} is {a} {first} and {b} {second}" for name, a, b in found[:MOST_SHOWN]]
    return "; ".join(shown + ["and more"] * (len(found) > MOST_SHOWN))
