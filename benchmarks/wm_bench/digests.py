"""A short digest of a user's code, by which a run's folder notices that it has changed."""

import dis
import hashlib
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from wm_bench import user_code

LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
OURS = ("wm_envs", "wm_agents", "wm_bench")
BOOKKEEPING = ("__module__", "__doc__", "__firstlineno__", "__static_attributes__", "__slotnames__")


def short(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def digest(*things: Any) -> str:
    """What lies in a file counts with all of that file, and a library's code by its name.

    What a notebook or a script defines counts with its own code, and with the functions, classes,
    values and objects that it names. An object of a library's class counts by that class and by
    the networks that it holds.
    """
    return short(*_parts(things, {}))


def _parts(thing: Any, seen: dict[int, Any]) -> Iterator[bytes]:
    if thing is None or isinstance(thing, str | bytes | int | float | np.generic | Path):
        yield repr(thing).encode()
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
        case gym.Env() | ModuleType():
            return [type(thing)]  # An env is told apart by what it does, as its state keeps moving.
    held = getattr(thing, "__dict__", {})
    if not _definition(type(thing)):
        held = {name: own for name, own in held.items() if isinstance(own, torch.nn.Module)}
    return [type(thing), held]


def _definition(thing: Any) -> list[Any]:
    parents = [*getattr(thing, "__bases__", ())]
    if source := user_code.source_holding(thing):
        return [source.text, parents]
    if user_code.is_importable(module := thing.__module__ or "__main__"):
        file = getattr(sys.modules.get(module), "__file__", None)
        if not file or file.startswith(LIBRARIES) or module.startswith(OURS):
            return []
        if "<locals>" not in thing.__qualname__:
            return [Path(file).read_bytes(), parents]
    if isinstance(thing, type):
        return [parents, {key: own for key, own in vars(thing).items() if key not in BOOKKEEPING}]
    named = {name: thing.__globals__.get(name) for name in _globals(thing.__code__)}
    enclosed = [cell.cell_contents for cell in thing.__closure__ or ()]
    return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, enclosed, named]


def _globals(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals(constant)
