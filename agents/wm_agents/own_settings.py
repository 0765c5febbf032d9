"""The settings that an objective declares for itself, in a nested dataclass `Settings`."""

import inspect
import json
from collections.abc import Mapping
from dataclasses import MISSING, Field, field, fields, is_dataclass, make_dataclass
from functools import cache
from typing import Any, get_type_hints


def declared(kind: type) -> list[type]:
    """The `Settings` of that objective and of its parents, the eldest first."""
    return [vars(each)["Settings"] for each in kind.__mro__[::-1] if "Settings" in vars(each)]


@cache
def joined(kind: type, shared: type) -> type:
    """A frozen dataclass with the fields of `shared`, and those that `kind` declares."""
    if not (classes := declared(kind)):
        return shared
    own: dict[str, tuple[type, Field]] = {}
    common = {each.name: each for each in fields(shared)}
    for settings in classes:
        where = getattr(settings, "__qualname__", f"{kind.__name__}.Settings")
        where = where.rpartition("<locals>.")[2]
        if "__dataclass_fields__" not in getattr(settings, "__dict__", ()):
            raise ValueError(f"{where} must be a dataclass: put @dataclass above it")
        for each in fields(settings):
            if each.name not in inspect.get_annotations(settings) and issubclass(settings, shared):
                if each.name in common:
                    continue
            elif each.name in common:
                raise ValueError(f"{where} has {each.name}, as every objective has; rename it")
            if each.name in own and not issubclass(settings, first := own[each.name][0]):
                raise ValueError(
                    f"{where} has {each.name}, as {first.__qualname__} has; rename it, or extend "
                    "that class to change its default"
                )
            _check_default(each, where)
            own[each.name] = settings, each

    def check(self: Any) -> None:
        shared.__post_init__(self)  # type: ignore[attr-defined]
        for settings in classes:
            settings(**{each.name: getattr(self, each.name) for each in fields(settings)})

    methods = {
        name: value
        for settings in classes
        for name, value in vars(settings).items()
        if not name.startswith("__") and isinstance(value, property | type(check))
    }
    return make_dataclass(
        "Settings",
        [(name, _hint(*pair), field(default=_default(pair[1]))) for name, pair in own.items()],
        bases=(shared,),
        namespace=methods | {"__post_init__": check},
        frozen=True,
    )


def build(settings: type, values: Mapping[str, Any]) -> Any:
    """From values as JSON holds them."""
    if unknown := values.keys() - {each.name for each in fields(settings)}:
        raise ValueError(f"the class has no setting {', '.join(sorted(unknown))}")
    return settings(**{name: _frozen(value) for name, value in values.items()})


def _check_default(each: Field, where: str) -> None:
    if _is_missing(each.default) and _is_missing(each.default_factory):
        raise ValueError(f"{where} needs a default for {each.name}")
    try:
        if is_dataclass(default := _default(each)) or isinstance(default, dict):
            raise TypeError
        json.dumps(default)
    except TypeError:
        raise ValueError(
            f"{each.name} in {where} must be a number, a bool, a string, None or a tuple of "
            "those, which a checkpoint can hold"
        ) from None


def _default(each: Field) -> Any:
    make: Any = each.default_factory
    return _frozen(each.default if _is_missing(make) else make())


def _is_missing(value: Any) -> bool:
    """A class that was sent to a worker has a copy of the sentinel."""
    return isinstance(value, type(MISSING))


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _hint(settings: type, each: Field) -> Any:
    try:
        return get_type_hints(settings)[each.name]
    except NameError:  # A worker has a notebook's class, but not the notebook's imports.
        return Any
