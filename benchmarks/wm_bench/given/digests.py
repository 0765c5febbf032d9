"""A short digest of a user's code and values, by which a folder notices that they have changed."""

import argparse
import hashlib
import random
from collections import deque
from collections.abc import Mapping
from dataclasses import is_dataclass
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np
import torch

from wm_bench.given import helpers
from wm_envs import user_code

BOOKKEEPING = ("__module__", "__doc__", "__firstlineno__", "__static_attributes__", "__slotnames__")
MOVING = (gym.Env, random.Random, np.random.Generator, np.random.RandomState, torch.Generator)
"""Their state changes with each use, so only their class counts."""


def digest(*things: Any) -> str:
    """The same in every process, wherever the files lie.

    Code in a file counts by that file and its helpers, and a library's by its name. What a script
    or a notebook defines counts by its compiled code and all that it uses, as a worker gets it.
    """
    return _hash(things, {}).hex()[:16]


def _hash(thing: Any, known: dict[int, tuple[Any, bytes]]) -> bytes:
    if isinstance(thing, bytes):
        return hashlib.sha256(thing).digest()
    if thing is None or isinstance(thing, str | int | float | np.generic | Path | gym.Space):
        return hashlib.sha256(repr(thing).encode()).digest()
    if id(thing) not in known:
        known[id(thing)] = thing, b"itself"  # Kept alive, so that its id is not used again.
        parts = [_hash(member, known) for member in _members(thing)]
        if isinstance(thing, set | frozenset):
            parts.sort()
        known[id(thing)] = thing, _hash(b"".join(parts), known)
    return known[id(thing)][1]


def _members(thing: Any) -> list[Any]:
    match thing:
        case user_code.SourceFile():
            loaded = [own for own in vars(thing.module()).values() if isinstance(own, ModuleType)]
            imported = helpers.imports(thing.text, thing.package)
            return [thing.text, helpers.contents(imported, thing.package), loaded]
        case ModuleType():
            return [thing.__name__, helpers.contents_of(thing)]
        case type() | FunctionType():
            return [thing.__qualname__, getattr(thing, "__bases__", ()), *_definition(thing)]
        case CodeType():
            return [thing.co_code, thing.co_exceptiontable, thing.co_consts, thing.co_names]
        case MethodType():
            return [thing.__func__, thing.__self__]
        case Mapping():
            return [type(thing), *thing.items()]
        case list() | tuple() | deque() | set() | frozenset():
            return [type(thing), *thing]
        case torch.Tensor():
            return [(thing.float() if thing.dtype == torch.bfloat16 else thing).numpy(force=True)]
        case torch.nn.Module():
            weights = [*thing.parameters(recurse=False), *thing.buffers(recurse=False)]
            return [type(thing), _settings(thing), weights, *thing.children()]
        case gym.Wrapper():
            return [type(thing), thing.env]
    return [type(thing), None if isinstance(thing, MOVING) else _state(thing)]


def _definition(thing: Any) -> list[Any]:
    if source := user_code.source_holding(thing):
        return [source]
    module = thing.__module__ or "__main__"
    if user_code.is_importable(module) and "<" not in thing.__qualname__:  # No lambda or local.
        return [module.partition(".")[0], helpers.contents([module])]
    if isinstance(thing, type):
        return [{key: own for key, own in vars(thing).items() if key not in BOOKKEEPING}]
    enclosed = [cell.cell_contents for cell in thing.__closure__ or ()]
    if helpers.is_library(thing.__globals__.get("__name__", "__main__")):
        return enclosed  # A decorator made it, and the globals are the library's own affair.
    named, imported = helpers.used_by(thing)
    defaults = thing.__defaults__, thing.__kwdefaults__
    return [thing.__code__, defaults, _settings(thing), enclosed, named, helpers.contents(imported)]


def _settings(thing: torch.nn.Module | FunctionType) -> dict[str, Any]:
    """Its public attributes. Of a library's network only the plain ones, as it caches in others."""
    cached = isinstance(thing, torch.nn.Module) and helpers.is_library(type(thing).__module__)
    return {
        name: own
        for name, own in vars(thing).items()
        if not (name.startswith("_") or name == "training")
        and (not cached or isinstance(own, int | float | str | tuple))
    }


def _state(thing: Any) -> Any:
    """What a pickle of it holds, unless it is a library's object round networks or a function."""
    held, module = getattr(thing, "__dict__", {}), type(thing).__module__
    if helpers.is_library(module) and not isinstance(thing, SimpleNamespace | argparse.Namespace):
        # The rest of an agent, or of what a decorator made, is clocks, buffers and caches.
        if "__wrapped__" in held:
            return held["__wrapped__"]
        networks = {name: own for name, own in held.items() if isinstance(own, torch.nn.Module)}
        if networks or (module.startswith(helpers.OURS) and not is_dataclass(thing)):
            return networks
    try:
        reduce = cloudpickle.Pickler.dispatch_table.get(type(thing))
        return reduce(thing) if reduce else thing.__reduce_ex__(4)
    except Exception:  # Each class refuses in its own way. An audited model need not pickle.
        return held
