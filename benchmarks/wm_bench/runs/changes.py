"""What `--set` and `--sweep` ask for. A setting is named by its path, such as `training.steps`."""

import json
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from wm_agents.settings import override
from wm_bench.given.user_objectives import Own
from wm_bench.pixels.setups import Setup
from wm_bench.runs import limits

Assignments = Mapping[str, Any] | Iterable[str] | str
"""Values by their paths, or texts as on the command line."""
MOST_SWEPT = 1_000
"""Combinations of values in a sweep."""


@dataclass(frozen=True)
class Changes:
    values: dict[str, Any] = field(default_factory=dict)
    """JSON values by their paths."""

    def __post_init__(self) -> None:
        for path in self.values:
            if inner := next((own for own in self.values if own.startswith(f"{path}.")), None):
                raise ValueError(f"--set gives {path} a value, and also sets {inner}")

    @classmethod
    def of(cls, assignments: Assignments) -> "Changes":
        """A value in a text is JSON, or else a word."""
        if isinstance(assignments, Mapping):
            return cls(_flat({path: _plain(path, own) for path, own in assignments.items()}))
        pairs = _split(assignments, "--set takes NAME=VALUE")
        return cls(_flat({path: _parsed(text) for path, text in pairs}))

    def __or__(self, other: "Changes") -> "Changes":
        return Changes(self.values | other.values)

    def words(self) -> list[str]:
        """Each as NAME=VALUE."""
        return [f"{path}={_text(value)}" for path, value in self.values.items()]

    def of_objective(self, own: Own) -> dict[str, Any]:
        """Those to a user's objective, by the names of its settings."""
        values = self._nested().get(own.name, {})
        if not isinstance(values, dict):
            raise ValueError(f"{own.name} is an objective: set its settings as {own.name}.NAME")
        own.check(values)
        return values

    def without(self, starts: Iterable[str]) -> "Changes":
        """Less those whose paths start with these names, such as a user's objective's."""
        names = {*starts}
        return Changes({p: own for p, own in self.values.items() if p.split(".")[0] not in names})

    def for_tuning(self, name: str) -> "Changes":
        """Less those to other tunings."""
        others = {p for p in self.values if p.startswith("tunings.") and p.split(".")[1] != name}
        return Changes({path: own for path, own in self.values.items() if path not in others})

    def apply(self, settings: Any) -> Any:
        for path, value in self.values.items():
            limits.check(path, value)
        if isinstance(settings, Setup):
            return settings.changed(self._nested())
        return override(settings, self._nested())

    def _nested(self) -> dict[str, Any]:
        nested: dict[str, Any] = {}
        for path, value in self.values.items():
            *groups, name = path.split(".")
            group = nested
            for each in groups:
                group = group.setdefault(each, {})
            group[name] = value
        return nested


def combinations(sweep: Assignments) -> list[Changes]:
    """Every combination of the swept values. Without any, there is one that changes nothing."""
    if isinstance(sweep, Mapping):
        pairs = [(path, _listed(path, values)) for path, values in sweep.items()]
    else:
        texts = _split(sweep, "--sweep takes NAME=A,B,C")
        pairs = [(path, _parsed_list(text)) for path, text in texts]
    axes: dict[str, dict[str, Any]] = {}
    for path, values in pairs:
        if not values:
            raise ValueError(f"--sweep has no values for {path}")
        for value in values:
            if isinstance(value, dict) or len((text := _text(value)).split()) != 1:
                raise ValueError(f"a swept value must be one word, but {path} has {value!r}")
            axes.setdefault(path, {})[text] = value
    if (count := math.prod(map(len, axes.values()))) > MOST_SWEPT:
        raise ValueError(f"--sweep asks for {count:,} combinations; the limit is {MOST_SWEPT:,}")
    each = product(*(own.values() for own in axes.values()))
    return [Changes(dict(zip(axes, values, strict=True))) for values in each]


def _split(texts: Iterable[str] | str, usage: str) -> Iterable[tuple[str, str]]:
    for text in [texts] if isinstance(texts, str) else texts:
        path, equals, value = str(text).partition("=")
        if not equals:
            raise ValueError(f"{usage}, got {text!r}")
        yield path.strip(), value.strip()


def _parsed(text: str) -> Any:
    """Python's spellings count too."""
    spelt = {"True": "true", "False": "false", "None": "null"}.get(text, text)
    for parse in (json.loads, float):  # JSON has no .5
        with suppress(ValueError):
            return parse(spelt)
    return text


def _parsed_list(text: str) -> list[Any]:
    if isinstance(whole := _parsed(f"[{text}]"), list):
        return whole
    return [_parsed(part.strip()) for part in text.split(",") if part.strip()]


def _listed(path: str, values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ValueError(f"sweep takes a list of values for {path}, got {values!r}")
    return [_plain(path, value) for value in values]


def _plain(path: str, value: Any) -> Any:
    try:
        return json.loads(json.dumps(value, default=lambda array: array.tolist()))
    except AttributeError:
        raise ValueError(f"{path} takes a number, a word or a list, got {value!r}") from None


def _flat(values: Mapping[str, Any], start: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        path = f"{start}{name}"
        flat |= _flat(value, f"{path}.") if isinstance(value, dict) else {path: value}
    return flat


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
