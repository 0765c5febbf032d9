"""What a user says of a log, by the flags of a command or the keywords of a function."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from wm_envs import checks
from wm_envs.datasets import names

Names = str | Sequence[str] | None
NONE = ("none",)
FILL = ("fill",)
ARRANGING = ("episode", "episode_rows", "envs", "step", "padding", "done", "time_axis")
"""These say which rows follow each other."""
WORDS = {"done": ("first", "last", "before-last"), "logged": ("before", "after"), "jumps": ["keep"]}
RANGES = {"episode_rows": (1,), "envs": (1,), "time_axis": (0, 1)}


@dataclass(frozen=True)
class Choice:
    """Whatever is not given is left to the layout, and is then checked."""

    observation: tuple[str, ...] = ()
    action: tuple[str, ...] = ()
    episode: tuple[str, ...] = ()
    step: tuple[str, ...] = ()
    padding: tuple[str, ...] = ()
    discrete: tuple[str, ...] = ()
    episode_rows: int | None = None
    envs: int | None = None
    done: Literal["first", "last", "before-last"] | None = None
    logged: Literal["before", "after"] | None = None
    time_axis: Literal[0, 1] | None = None
    jumps: Literal["keep"] | None = None

    @classmethod
    def of(cls, **given: Any) -> "Choice":
        """Columns may be one name or several. None is as if not given."""
        checks.keywords(given, [own.name for own in fields(cls)])
        chosen = {}
        for name, value in given.items():
            if value is None:
                continue
            if name in WORDS:
                chosen[name] = checks.choice(flag(name), value, WORDS[name])
            elif name in RANGES:
                chosen[name] = checks.integer(flag(name), value, *RANGES[name])
            else:
                own = (value,) if isinstance(value, str) else tuple(value)
                keys = tuple(map(names.key, own))
                chosen[name] = keys if keys == NONE or (name, keys) == ("padding", FILL) else own
        return cls(**chosen)

    @property
    def given(self) -> list[str]:
        return [name for name, value in vars(self).items() if value not in (None, ())]


class UnnamedColumns(ValueError):
    """Its arguments are what is wrong, and flags that may put it right."""

    def advice(self, command: str) -> str:
        return f"{self.args[0]}. Move the names as they belong in: {command} {self.args[1]}"

    def __str__(self) -> str:
        return f"{self.args[0]}. Add these flags, with the names where they belong: {self.args[1]}"


def flag(name: str, *columns: str) -> str:
    """As it is typed."""
    spelt = f"--{name.replace('_', '-')}"
    return f"{spelt} {shlex.quote(','.join(columns))}" if columns else spelt
