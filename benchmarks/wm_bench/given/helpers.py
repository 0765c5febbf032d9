"""A user's helper files: those that their code imports, directly or not, and no library's."""

import ast
import dis
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

OURS = ("wm_envs", "wm_agents", "wm_bench")
LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    *site.getsitepackages(),
    site.getusersitepackages(),
)


@dataclass(frozen=True)
class Helper:
    path: str
    contents: bytes
    folders: list[str] | None
    """Those of its submodules, if it is a package. One with no file of its own has no `path`."""


Helpers = Mapping[str, Helper]
"""By their modules' names."""

_RECORDS: list[dict[str, Helper]] = []


def is_library(module: str) -> bool:
    """Of a module that has been imported. Ours count as libraries."""
    if module.partition(".")[0] in sys.stdlib_module_names:
        return True
    file = getattr(sys.modules.get(module), "__file__", None)
    return module != "__main__" and file is not None and not _is_users(module, file)


def _is_users(module: str, file: str) -> bool:
    in_library = any(Path(file).is_relative_to(folder) for folder in LIBRARIES)
    return not in_library and module.partition(".")[0] not in OURS


def imports(text: str | bytes, package: str) -> Iterator[str]:
    """The modules that a file may import, at its top or within a function."""
    with suppress(SyntaxError, ValueError):  # To import it is what shows that.
        for node in (nodes := [*ast.walk(ast.parse(text))]):
            match node:
                case ast.Import():
                    yield from (alias.name for alias in node.names)
                case ast.ImportFrom():
                    with suppress(ImportError):
                        relative = "." * node.level + (node.module or "")
                        start = importlib.util.resolve_name(relative, package)
                        yield from (f"{start}.{alias.name}" for alias in node.names)
                case ast.Call(
                    ast.Name("import_module" | "__import__") | ast.Attribute(_, "import_module"),
                    [name, *_],
                ):
                    # A name in a variable may be any of the file's texts.
                    given = [name] if isinstance(name, ast.Constant) else nodes
                    texts = (own.value for own in given if isinstance(own, ast.Constant))
                    yield from (own for own in texts if isinstance(own, str) and _is_name(own))


def _is_name(text: str) -> bool:
    return all(map(str.isidentifier, text.split(".")))


def used_by(function: FunctionType) -> tuple[dict[str, Any], list[str]]:
    """The globals that it names, and the modules that it may import. A notebook keeps no file."""
    steps = [*_steps(function.__code__)]
    names = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    named = {name: function.__globals__.get(name) for name in names}
    modules = {step.argval for step in steps if step.opname == "IMPORT_NAME"} - {""}
    modules |= {own.__name__ for own in named.values() if isinstance(own, ModuleType)}
    # Any of its words may be a submodule of one of those.
    words = {step.argval for step in steps if step.opcode in dis.hasname}
    return named, [f"{module}.{word}" for module in modules for word in words]


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)


def contents(names: Iterable[str], package: str = "") -> list[bytes]:
    """Of the files that are `reached`."""
    return [helper.contents for helper in reached(names, package).values()]


def contents_of(module: ModuleType) -> list[bytes]:
    """Also of one that was loaded from a path, and so is not found by its name."""
    file = getattr(module, "__file__", None)
    own = [Path(file).read_bytes()] if file and _is_users(module.__name__, file) else []
    return own + contents([module.__name__])


def reached(names: Iterable[str], package: str = "") -> Helpers:
    """Those modules, their packages, and all that they import in turn. None of them is run.

    `package` counts as the user's even if it is installed among the libraries.
    """
    found, waiting, seen = dict[str, Helper](), [*names], set[str]()
    while waiting:
        name, folders = "", None
        for part in waiting.pop().split("."):
            name = f"{name}.{part}" if name else part
            if name not in seen and (helper := _read(name, folders, package)):
                found[name] = helper
                within = name if helper.folders else name.rpartition(".")[0]
                waiting += imports(helper.contents, within)
            seen.add(name)
            if name not in found or not (folders := found[name].folders):
                break
    for record in _RECORDS:
        record |= found
    return dict(sorted(found.items()))


@contextmanager
def recorded() -> Iterator[Helpers]:
    """Gives all that is `reached` within it."""
    _RECORDS.append(record := dict[str, Helper]())
    try:
        yield record
    finally:
        _RECORDS.pop()


@contextmanager
def frozen(helpers: Helpers) -> Iterator[None]:
    """Within this they are imported as they were read, though their files be edited or missing."""
    sys.meta_path.insert(0, finder := _Finder(helpers))
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def _read(name: str, folders: list[str] | None, package: str) -> Helper | None:
    spec = None
    with suppress(ValueError):  # A script has no spec.
        last = name.rpartition(".")[2]
        spec = PathFinder.find_spec(last, folders) if folders else importlib.util.find_spec(name)
    if spec is None:
        return None
    inner = [*(spec.submodule_search_locations or ())] or None
    path = spec.origin if spec.has_location and spec.origin else ""
    place = path or (inner or [""])[0]
    named = name.partition(".")[0] == package.partition(".")[0] not in OURS
    if not (place and (named or _is_users(name, place))):
        return None
    if not path:
        return Helper("", b"", inner)
    return Helper(path, Path(path).read_bytes(), inner) if Path(path).is_file() else None


class _Finder(MetaPathFinder):
    def __init__(self, helpers: Helpers) -> None:
        self.helpers = helpers

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: Any = None
    ) -> ModuleSpec | None:
        helper = self.helpers.get(name)
        if helper is None or (helper.path and not helper.path.endswith(".py")):
            return None
        loader = _Loader(name, helper) if helper.path else None
        spec = ModuleSpec(name, loader, origin=helper.path or None)
        spec.submodule_search_locations, spec.has_location = helper.folders, bool(helper.path)
        return spec


class _Loader(SourceFileLoader):
    def __init__(self, name: str, helper: Helper) -> None:
        super().__init__(name, helper.path)
        self.contents = helper.contents

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.contents, self.path)
