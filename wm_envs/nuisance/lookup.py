"""From an env's keywords to its nuisance."""

import inspect
import pkgutil
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from wm_envs import checks, user_code
from wm_envs.nuisance.base import Nuisance
from wm_envs.nuisance.joined import Joined
from wm_envs.nuisance.patch import LOOKS, NAMED, PATCHES, Patch

Choice = str | type[Nuisance] | Nuisance | None
"""What the keyword `nuisance` takes."""
KNOBS = ("strength", "persistence", "pictures")
DEFAULTS = {"nuisance": "grey", **LOOKS, **dict.fromkeys(KNOBS)}
"""The keywords that choose an env's nuisance."""
PINNED = r"@(\d*\.?\d+(?:e-\d+)?)$"


def of(nuisance: Choice = None, **keywords: Any) -> Nuisance:
    """The nuisance that an env's keywords ask for. One whose value is None counts as not given.

    Args:
        nuisance: a name, FILE.py:CLASS, or several of those joined by +. A name may end in a
            strength of its own, as in light@0.1. Or a subclass of `Nuisance`, or an instance,
            which is copied. By default it is the grey patch.
        keywords: those of `Patch` for a patch, `pictures` for `floor` and `video`, and `strength`
            and `persistence` for all but a patch. Each goes to all the parts that take it.
    """
    checks.keywords(keywords, DEFAULTS)
    given = {name: value for name, value in keywords.items() if value is not None}
    looks = {name: value for name, value in given.items() if name in LOOKS}
    if isinstance(nuisance, Nuisance):
        made, valid = _copied(nuisance), []
    else:
        chosen = _split("grey" if nuisance is None else nuisance)
        parts = [_made(each, looks) for each in chosen]
        if (patches := sum(isinstance(part, Patch) for part in parts)) > 1:
            raise ValueError(f"{nuisance} joins {patches} patches, but a frame has one")
        made, valid = Joined(parts) if parts[1:] else parts[0], [*LOOKS] if patches else []
    for part in made.parts:
        is_plain = re.fullmatch(r"[\w-]+", re.sub(PINNED, "", part.name))
        if not is_ours(part) and (is_built_in(part.name) or not is_plain):
            raise ValueError(
                f"{type(part).__name__} needs a name of its own, of letters, digits, - and _; "
                f"{part.name!r} is ours, or has other signs"
            )
    valid += made.knobs
    if foreign := [name for name in given if name not in valid]:
        subject = f"nuisance={made.name!r}"
        if isinstance(nuisance, Nuisance):
            subject = f"an instance of {type(made).__name__}"
        raise ValueError(
            f"{foreign[0]} is no keyword of {subject}; valid: {', '.join(valid) or 'none'}"
        )
    for part in made.parts:
        if part.knobs:
            part.set_law(**{name: given[name] for name in part.knobs if name in given})
    return made


def names() -> list[str]:
    """Of the built-in nuisances."""
    return [*PATCHES, *_in_files(), *NAMED]


def is_built_in(name: object) -> bool:
    """Whether `of` makes it from that text with no code of a user's."""
    if not isinstance(name, str):
        return False
    parts = (re.sub(PINNED, "", part.strip()) for part in name.split("+"))
    return {*parts} <= {*names(), "gray"}


def is_complete(stored: Mapping[str, Any]) -> bool:
    """Whether `Nuisance.keywords` make it again. They only name a user's class or pictures."""
    return is_built_in(stored.get("nuisance") or "grey") and not stored.get("pictures")


def is_ours(nuisance: Nuisance) -> bool:
    """Whether none of its parts is a user's class."""
    return all(type(part) in (Patch, *_in_files().values()) for part in nuisance.parts)


def _copied(nuisance: Nuisance) -> Nuisance:
    """Its parts are copied too, but what they hold is shared."""
    held = [own for part in nuisance.parts for own in vars(part).values()]
    return deepcopy(nuisance, {id(own): own for own in held})


def _split(nuisance: Any) -> Sequence[Any]:
    """At each + that is not within a file's path."""
    if not isinstance(nuisance, str):
        return [nuisance]
    parts, start = list[str](), ""
    for piece in nuisance.split("+"):
        text = (start + piece).strip()
        if is_built_in(text) or user_code.is_spec(re.sub(PINNED, "", text)):
            parts, start = [*parts, text], ""
        else:
            start += piece + "+"
    return [*parts, start[:-1].strip()] if start else parts


def _made(choice: Any, looks: Mapping[str, Any]) -> Nuisance:
    kind = choice
    if isinstance(choice, str):
        if pinned := re.search(PINNED, choice):
            part = of(choice[: pinned.start()], strength=float(pinned[1]))
            part.name += pinned[0]
            part.knobs = tuple(own for own in part.knobs if own != "strength")
            return part
        if choice in (*PATCHES, "gray"):
            return Patch(choice, **looks)
        if choice in NAMED:
            patch = Patch(**NAMED[choice] | dict(looks))
            patch.name, patch.looks = choice, dict(looks)
            return patch
        kind = _in_files().get(choice)
        if user_code.is_spec(choice):
            source, name = user_code.source_of(choice)
            if not isinstance(kind := source.need(name), type) or not issubclass(kind, Nuisance):
                raise ValueError(f"{choice} must be a subclass of wm_envs.Nuisance")
    if not (isinstance(kind, type) and issubclass(kind, Nuisance)):
        raise ValueError(
            f"unknown nuisance {choice!r}; valid: {', '.join(map(repr, names()))}, several joined "
            "by +, or your subclass of wm_envs.Nuisance, also as FILE.py:CLASS"
        )
    try:
        inspect.signature(kind).bind()
    except TypeError as error:
        raise ValueError(
            f"{kind.__name__} cannot be made, as it is {error}; give that a default, or give an "
            "instance"
        ) from None
    return Patch(**looks) if kind is Patch else kind()


@cache
def _in_files() -> Mapping[str, type[Nuisance]]:
    """The classes in this package's files that give themselves a name."""
    files = [file.name for file in pkgutil.iter_modules([str(Path(__file__).parent)])]
    return {
        each.name: each
        for file in files
        if not file.startswith("torch_")  # Stepping an env may not load torch.
        for each in vars(import_module(f"{__package__}.{file}")).values()
        if isinstance(each, type) and issubclass(each, Nuisance) and each.name != each.__name__
    }
