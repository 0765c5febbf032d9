"""Finds the files of a package that each offer one thing, so that adding a file is enough."""

import pkgutil
from collections.abc import Sequence
from importlib import import_module
from typing import Any


def discover(package: str, attribute: str, first: Sequence[str] = ()) -> dict[str, Any]:
    """That attribute of each module that has it, by the module's name. Those in `first` lead."""
    names = [module.name for module in pkgutil.iter_modules(import_module(package).__path__)]
    modules = {name: import_module(f"{package}.{name}") for name in [*first, *names]}
    return {name: vars(own)[attribute] for name, own in modules.items() if attribute in vars(own)}
