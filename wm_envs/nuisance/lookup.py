"""From an env's keywords to its nuisance."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from copy import copy
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

from wm_envs import checks
from wm_envs.nuisance.base import Nuisance
from wm_envs.nuisance.patch import PATCHES, Patch

Choice = str | type[Nuisance] | Nuisance | None
"""What the keyword `nuisance` takes."""
LAW = ("strength", "persistence")
DEFAULTS = {name: own.default for name, own in inspect.signature(Patch).parameters.items()}
"""The keywords that choose an env's nuisance."""
DEFAULTS |= dict.fromkeys(LAW)


def of(nuisance: Choice = None, **keywords: Any) -> Nuisance:
    """The nuisance that an env's keywords ask for. One whose value is None counts as not given.

    Args:
        nuisance: a name, a subclass of `Nuisance`, or an instance, which is copied. By default it
            is the grey patch.
        keywords: those of `Patch` for a patch, and `strength` and `persistence` for any other.
    """
    checks.keywords(keywords, DEFAULTS)
    given = {name: value for name, value in keywords.items() if value is not None}
    make = _maker("grey" if nuisance is None else nuisance)
    own = [name for name in inspect.signature(make).parameters if name in DEFAULTS]
    made = make(**{name: given.pop(name) for name in own if name in given})
    law = () if isinstance(made, Patch) else LAW
    if foreign := [name for name in given if name not in law]:
        subject = f"nuisance={made.name!r}"
        if isinstance(nuisance, Nuisance):
            subject = f"an instance of {type(made).__name__}"
        valid = ", ".join(dict.fromkeys([*own, *law])) or "none"
        raise ValueError(f"{foreign[0]} is no keyword of {subject}; valid: {valid}")
    if law:
        made.set_law(**given)
    return made


def names() -> list[str]:
    """Of the built-in nuisances."""
    return [*PATCHES, *_in_files()]


def _maker(nuisance: Choice) -> Callable[..., Nuisance]:
    if isinstance(nuisance, Nuisance):
        return partial(copy, nuisance)
    if isinstance(nuisance, type) and issubclass(nuisance, Nuisance):
        return nuisance
    if isinstance(nuisance, str) and nuisance in (*PATCHES, "gray"):
        return partial(Patch, nuisance)
    if isinstance(nuisance, str) and nuisance in _in_files():
        return _in_files()[nuisance]
    raise ValueError(
        f"unknown nuisance {nuisance!r}; valid: {', '.join(map(repr, names()))}, "
        "or a subclass of wm_envs.Nuisance, or an instance of one"
    )


@cache
def _in_files() -> Mapping[str, type[Nuisance]]:
    """The nuisances that this package's files define, but for the patch, which has three names."""
    files = [file.name for file in pkgutil.iter_modules([str(Path(__file__).parent)])]
    return {
        each.name: each
        for file in files
        if not file.startswith("torch_")  # Stepping an env may not load torch.
        for each in vars(import_module(f"{__package__}.{file}")).values()
        if isinstance(each, type) and issubclass(each, Nuisance) and each not in (Nuisance, Patch)
    }
