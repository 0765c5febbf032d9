"""`wm_bench.settings`"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

import pandas as pd
from docstring_parser import parse_from_object

from wm_agents import own_settings
from wm_bench.api.arguments import several
from wm_bench.experiments import choose
from wm_bench.given import user_objectives
from wm_bench.given.signals import guarded
from wm_bench.pixels.setups import Setup
from wm_bench.runs.request import RunRequest
from wm_bench.worlds import user_worlds

Row = tuple[str, str, str]


@guarded()
def settings(
    experiment: str,
    *,
    world: user_worlds.Given | None = None,
    world_option: user_worlds.Options | None = None,
    objectives: user_objectives.Given | Sequence[user_objectives.Given] | None = None,
    preset: str = "laptop",
) -> pd.DataFrame:
    """All that `set` and `sweep` can change in such a run: each `name`, `value` and `meaning`.

    A value is JSON. Of the tunings, only those that the objectives use are listed.
    """
    (chosen,) = choose([experiment], user_worlds.find_each(several(world), world_option))
    request = RunRequest([chosen], preset, range(1), user_objectives.resolve(several(objectives)))
    settings = chosen.presets[preset]
    if isinstance(settings, Setup):
        rows = _factored([*_rows(settings.only(*request.tunings(chosen)), "")])
    else:
        rows = [*_rows(settings, "")]
    declared = [
        (f"{name}.{each.name}", json.dumps(getattr(own.kind.settings_type()(), each.name)), meaning)
        for name, own in request.owns.items()
        if not own.is_function
        for kind in own_settings.declared(own.kind)
        for each in fields(kind)
        for meaning in [_meanings(kind).get(each.name, "")]
    ]
    unique = {row[0]: row for row in [*declared, *rows]}
    return pd.DataFrame([*unique.values()], columns=["name", "value", "meaning"])


def _factored(rows: list[Row]) -> list[Row]:
    """What the tunings have in common goes by the path that changes all of them."""
    values = defaultdict(set)
    for name, value, _ in rows:
        values[_shared_path(name)].add(value)
    return [
        (_shared_path(name) if len(values[_shared_path(name)]) == 1 else name, value, meaning)
        for name, value, meaning in rows
    ]


def _shared_path(name: str) -> str:
    """Networks and losses are always listed by their objective."""
    return re.sub(r"^tunings\.\w+\.(?!networks|losses)", "", name)


def _rows(group: Any, path: str) -> Iterator[Row]:
    for each in fields(group):
        value, name = getattr(group, each.name), f"{path}{each.name}"
        if is_dataclass(value):
            yield from _rows(value, f"{name}.")
        elif isinstance(value, dict):
            for key, member in value.items():
                yield from _rows(member, f"{name}.{key}.")
        else:
            yield name, json.dumps(value), _meanings(group.__class__).get(each.name, "")


@cache
def _meanings(kind: Any) -> dict[str, str]:
    """The first paragraph of the docstring under each field."""
    found: dict[str, str] = {}
    for each in kind.__mro__[-2::-1]:
        try:
            described = parse_from_object(each).params
        except TypeError:  # A notebook keeps no source of its classes.
            continue
        found |= {own.arg_name: (own.description or "").split("\n\n")[0] for own in described}
    return {name: " ".join(text.split()) for name, text in found.items()}
