"""A short digest of a user's code, by which a run's folder notices that it has changed."""

import dis
import hashlib
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from wm_bench.given import helpers, user_code
from wm_bench.given.helpers import Helper

OURS = helpers.OURS
BOOKKEEPING = ("__module__", "__doc__", "__firstlineno__", "__static_attributes__", "__slotnames__")


def short(parts: Iterable[bytes | Helper]) -> str:
    """CODE, or CODE+HELPERS if there are helpers, so that each can be compared alone."""
    code, helped = hashlib.sha256(), list[bytes]()
    for part in parts:
        if isinstance(part, Helper):
            helped.append(part.contents)
        else:
            code.update(part)
    return code.hexdigest()[:16] + (f"+{short(helped)}" if helped else "")


def agrees(stored: str | None, present: str | None) -> bool:
    """One that was stored without its helpers holds for any."""
    return stored in (present, present and present.partition("+")[0])


def digest(*things: Any) -> str:
    """What lies in a file counts with that file and its helpers, and a library's code by its name.

    What a notebook or a script defines counts with its own code, and with the functions, classes,
    values and objects that it names. An object of a library's class counts by that class and by
    the networks that it holds.
    """
    return short(_parts(things, {}))


def helpers_of(source: user_code.Source) -> list[Helper]:
    """The files that it imports, and those of any module that it has loaded by other means."""
    names = helpers.imports(source.text, source.package)
    found = helpers.reached(names, source.package).values()
    paths = {str(source.path), *(own.path for own in found)}
    held = [_file_of(own) for own in vars(source.module()).values() if isinstance(own, ModuleType)]
    others = [Helper(own, Path(own).read_bytes(), None) for own in held if own and own not in paths]
    return [own for own in found if own.path not in ("", str(source.path))] + others


def _parts(thing: Any, seen: dict[int, Any]) -> Iterator[bytes | Helper]:
    if thing is None or isinstance(thing, str | bytes | int | float | np.generic | Path):
        yield repr(thing).encode()
    elif isinstance(thing, Helper):
        yield thing
    elif id(thing) not in seen:
        seen[id(thing)] = thing  # Kept alive, so that its id is not used again.
        for member in _members(thing):
            yield from _parts(member, seen)


def _members(thing: Any) -> list[Any]:
    match thing:
        case type() | FunctionType():
            return [thing.__name__, *_definition(thing)]
        case CodeType():
            return [thing.co_code, thing.co_consts, thing.co_names]
        case MethodType():
            return [thing.__func__, thing.__self__]
        case partial():
            return [thing.func, thing.args, thing.keywords]
        case classmethod() | staticmethod():
            return [thing.__func__]
        case property():
            return [thing.fget]
        case Mapping():
            return [*thing.items()]
        case list() | tuple():
            return [*thing]
        case set() | frozenset():
            return sorted(map(repr, thing))
        case torch.nn.Module():
            return [type(thing), thing.state_dict()]
        case torch.Tensor():
            return [thing.detach().float().cpu().numpy()]
        case np.ndarray():
            return [thing.tobytes()]
        case ModuleType():
            return [type(thing), *_files([thing.__name__])]
        case gym.Wrapper():
            return [type(thing), thing.env]
        case gym.Env():
            return [type(thing)]  # An env is told apart by what it does, as its state keeps moving.
    held = getattr(thing, "__dict__", {})
    if not _definition(type(thing)):
        # A decorator such as `functools.cache` makes an object of a function.
        held = {
            name: own
            for name, own in held.items()
            if isinstance(own, torch.nn.Module) or name == "__wrapped__"
        }
    return [type(thing), held]


def _definition(thing: Any) -> list[Any]:
    parents = [*getattr(thing, "__bases__", ())]
    if source := user_code.source_holding(thing):
        return [source.text, parents, *helpers_of(source)]
    if user_code.is_importable(module := thing.__module__ or "__main__"):
        if not (file := _file_of(sys.modules.get(module))):
            return []
        if "<locals>" not in thing.__qualname__:
            others = [own for own in _files([module]) if own.path != file]
            return [Path(file).read_bytes(), parents, *others]
    if isinstance(thing, type):
        return [parents, {key: own for key, own in vars(thing).items() if key not in BOOKKEEPING}]
    # A notebook keeps no file, so only the compiled code tells what a function uses.
    steps = [*_steps(thing.__code__)]
    used = [step.argval for step in steps if step.opname == "LOAD_GLOBAL"]
    named = {name: thing.__globals__.get(name) for name in used}
    enclosed = [cell.cell_contents for cell in thing.__closure__ or ()]
    given = thing.__defaults__, thing.__kwdefaults__
    return [thing.__code__, *given, enclosed, named, *_files(_imported(steps, named))]


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)


def _imported(steps: list[dis.Instruction], named: Mapping[str, Any]) -> Iterator[str]:
    """Each module that they import or name, and each of their words as a possible submodule."""
    modules = {step.argval for step in steps if step.opname == "IMPORT_NAME"} - {""}
    modules |= {own.__name__ for own in named.values() if isinstance(own, ModuleType)}
    words = {step.argval for step in steps if step.opcode in dis.hasname}
    return (f"{module}.{word}" for module in modules for word in words)


def _files(modules: Iterable[str]) -> list[Helper]:
    return [own for own in helpers.reached(modules).values() if own.path]


def _file_of(module: ModuleType | None) -> str | None:
    """If it is the user's."""
    file = getattr(module, "__file__", None)
    return file if module and file and helpers.is_users(module.__name__, file) else None
