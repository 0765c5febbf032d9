"""The flag `--set`."""

import json
from itertools import chain
from typing import Annotated, Any

import tyro

from wm_agents.settings import override

Assignments = Annotated[tuple[tuple[str, ...], ...], tyro.conf.UseAppendAction]
"""Those of each `--set`, which may be repeated."""


def changed(settings: Any, assignments: Assignments) -> Any:
    """`settings` after each `a.b=value`. A value is JSON, or else a word."""
    changes: dict[str, Any] = {}
    for assignment in chain(*assignments):
        path, equals, text = assignment.partition("=")
        if not equals:
            raise ValueError(f"--set takes NAME=VALUE, got {assignment!r}")
        *groups, name = path.split(".")
        if path.partition(".")[0] in ("conditions", "variants"):
            raise ValueError(f"--set cannot change {path}, as the rows would keep its name")
        group = changes
        for each in groups:
            if not isinstance(group := group.setdefault(each, {}), dict):
                raise ValueError(f"--set gives {each} a value, and also sets {path}")
        try:
            group[name] = json.loads(text)
        except ValueError:
            group[name] = text
    return override(settings, changes)
