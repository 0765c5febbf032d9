"""Finds the files of a package that each offer one thing, so that adding a file is enough."""

import pkgutil
import symtable
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any


def discover(package: str, attribute: str, first: Sequence[str] = ()) -> dict[str, Any]:
    """That attribute of each module that has it, by the module's name. Those in `first` lead."""
    names = [module.name for module in pkgutil.iter_modules(import_module(package).__path__)]
    modules = {name: import_module(f"{package}.{name}") for name in [*first, *names]}
    return {name: vars(own)[attribute] for name, own in modules.items() if attribute in vars(own)}


def defining(package: str, attribute: str) -> list[str]:
    """The modules that have that attribute, found without importing them or their package."""
    spec: Any = find_spec(package)
    folders = map(Path, spec.submodule_search_locations)
    files = sorted(file for folder in folders for file in folder.glob("[!_.]*.py"))
    return [file.stem for file in files if attribute in _top_level_names(file)]


def _top_level_names(file: Path) -> list[str]:
    table = symtable.symtable(file.read_text("utf-8"), str(file), "exec")
    return [symbol.get_name() for symbol in table.get_symbols() if symbol.is_local()]
